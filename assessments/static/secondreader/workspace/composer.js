// The editor of one inline comment, with the matching entries of the teacher's bank.

import { config, createElement, focusEssay } from "./page.js";
import { highlightSpans, positionUnderSpan } from "./text.js";

const MAX_BANK_MATCHES = 5;
const composer = document.getElementById("composer");
const textarea = composer.querySelector("textarea");
const bankList = document.getElementById("bank-matches");
const errorElement = document.getElementById("composer-error");
let bank = [];
// Receives the text. It is null while the composer is closed.
let onSave = null;

export function setBank(entries) {
  bank = entries;
  if (onSave && !bankList.contains(document.activeElement)) renderBank();
}

export function openComposer(span, text, callback) {
  if (!commitComposer()) return;
  onSave = callback;
  textarea.value = text;
  errorElement.textContent = "";
  composer.hidden = false;
  highlightSpans("composing", [span], 3);
  renderBank();
  positionUnderSpan(composer, span);
  textarea.focus({ preventScroll: true });
  composer.scrollIntoView({ block: "nearest" });
}

function closeComposer() {
  onSave = null;
  if (composer.contains(document.activeElement)) focusEssay();
  composer.hidden = true;
  highlightSpans("composing", []);
}

// Saves any open comment. Returns false, and stays open, if its text is too long.
export function commitComposer() {
  if (!onSave) return true;
  const [callback, text] = [onSave, textarea.value.trim().toWellFormed().replaceAll("\0", "")];
  const length = [...text].length;
  if (length > config.maxCommentLength) {
    errorElement.textContent = `The comment has ${length} characters, and the limit is ${config.maxCommentLength}.`;
    textarea.focus();
    return false;
  }
  closeComposer();
  if (text) callback(text);
  return true;
}

function renderBank() {
  const words = textarea.value.toLowerCase().split(/\s+/);
  const matches = bank.filter(({ text }) => text !== textarea.value && words.every((word) => text.toLowerCase().includes(word)));
  const items = matches.slice(0, MAX_BANK_MATCHES).map(({ text, use_count: useCount }) => {
    const count = useCount > 1 ? [createElement("span", { className: "note" }, `${useCount}×`)] : [];
    const button = createElement("button", { type: "button" }, createElement("span", {}, text), ...count);
    button.addEventListener("click", () => {
      textarea.value = text;
      commitComposer();
    });
    return createElement("li", {}, button);
  });
  bankList.replaceChildren(...items);
  bankList.hidden = !items.length;
}

textarea.addEventListener("input", renderBank);
composer.querySelector("[value=save]").addEventListener("click", commitComposer);
composer.querySelector("[value=cancel]").addEventListener("click", closeComposer);
// The pointer may be on its way to another passage, so a click elsewhere saves the comment.
document.addEventListener("mousedown", ({ target }) => composer.contains(target) || commitComposer());

composer.addEventListener("keydown", (event) => {
  event.stopPropagation();
  if (event.isComposing) return;
  const controls = [textarea, ...bankList.querySelectorAll("button")];
  const index = controls.indexOf(event.target);
  const isAtEnd = index > 0 || textarea.selectionStart === textarea.value.length;
  if (event.key === "Escape") closeComposer();
  else if (event.key === "Enter" && index === 0 && !event.shiftKey) event.repeat || commitComposer();
  else if (event.key === "ArrowDown" && index >= 0 && isAtEnd) controls[index + 1]?.focus();
  else if (event.key === "ArrowUp" && index > 0) controls[index - 1].focus();
  else return;
  event.preventDefault();
});
