// Entry point of the editor: connects saving, highlights, the word count and sign-out.

import { bindActions } from "./actions.js";
import { findCommentAt, getDraftText, locateComments, readComments, renderHighlights, selectVisibleComments } from "./highlights.js";
import { Saver } from "./saving.js";
import { getElement, showSaveStatus } from "./status.js";
import { countWords } from "./words.js";

const form = getElement("editor");
const textarea = form.elements.text;
const saver = new Saver(textarea, Number(form.elements.revision.value), handleSaverChange);
let comments = readComments(getElement("feedback"));

function handleSaverChange() {
  if (saver.error?.kind !== "other-user") return showSaveStatus(saver);
  clearPage();
  location.replace("/");
}

// Hides the writer's text from the next user at once, even if the next page is slow to load.
function clearPage() {
  saver.stop();
  getElement("main").hidden = true;
}

function updateDisplay() {
  const wordCount = countWords(textarea.value);
  getElement("words").textContent = `${wordCount.toLocaleString("en")} word${wordCount === 1 ? "" : "s"}`;
  locateComments(comments, textarea.value);
  renderHighlights(getElement("highlights"), selectVisibleComments(comments), textarea.value);
  if (getElement("edited")) getElement("edited").hidden = textarea.value === getDraftText();
  showTip();
}

function showTip() {
  const comment = document.activeElement === textarea && findCommentAt(selectVisibleComments(comments), textarea.selectionStart, textarea.selectionEnd);
  const message = comment ? comment.element.querySelector("p").textContent : "";
  if (getElement("tip").textContent === message) return;
  Object.assign(getElement("tip"), { textContent: message, className: `tip ${comment?.critic ?? ""}` });
}

textarea.addEventListener("input", () => {
  updateDisplay();
  saver.handleInput();
});
for (const name of ["keyup", "click"]) textarea.addEventListener(name, showTip);

document.addEventListener("click", ({ target }) => {
  const occurrences = comments.filter(({ element, range }) => range && element.querySelector(".quote") === target);
  if (!occurrences.length) return;
  // Each click selects the next occurrence of a repeated error.
  const comment = occurrences[(occurrences.findIndex(({ range }) => range[0] === textarea.selectionStart) + 1) % occurrences.length];
  if (getElement("structure") && !target.closest("#structure")) getElement("structure").open = false;
  updateDisplay();
  textarea.focus({ preventScroll: true });
  textarea.setSelectionRange(...comment.range);
  comment.mark?.scrollIntoView({ block: "center" });
  showTip();
});

// The toggle event does not bubble.
document.addEventListener("toggle", ({ target }) => target.closest("#feedback") && updateDisplay(), { capture: true });

document.addEventListener("htmx:load", ({ target }) => {
  if (target.id !== "feedback") return;
  comments = readComments(target);
  updateDisplay();
  const { number } = target.dataset;
  getElement("arrival").textContent = number ? `Feedback on draft ${number} is ready.` : "";
});

document.addEventListener(
  "submit",
  async (event) => {
    if (!event.target.matches("[data-sign-out]") || !saver.isDirty) return;
    event.preventDefault();
    if ((await saver.sync()) || confirm(getSignOutQuestion())) {
      clearPage();
      event.target.requestSubmit();
    }
  },
  { capture: true },
);

function getSignOutQuestion() {
  const consequence = saver.hasBackup ? "They will wait on this computer until you open this work here again." : "They will be lost.";
  return `Your latest changes are not saved. ${consequence} Sign out?`;
}

addEventListener("signed-out", clearPage);
for (const name of ["online", "focus"]) addEventListener(name, () => saver.sync());
document.addEventListener("visibilitychange", () => (saver.isDirty || !document.hidden) && saver.sync());
addEventListener("beforeunload", (event) => {
  if (saver.isDirty) event.preventDefault();
});

bindActions(form, saver);
saver.start();
updateDisplay();
