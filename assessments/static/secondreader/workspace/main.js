// The grading workspace: keyboard shortcuts, dialogs, and saving before the page is left.

import { getCsrfToken } from "./client.js";
import { extensions } from "./extensions.js";
import { undo } from "./history.js";
import { focusEssay, form } from "./page.js";
import { finishTypedScore, handleScoreKey, moveActiveTrait, validateScores } from "./scores.js";
import { flush, hasUnsavedChanges } from "./sync.js";
import { selectNextTab, selectTab } from "./tabs.js";
import { highlightSpans, scrollToSpan } from "./text.js";

const SHORTCUTS_DISABLED_KEY = "workspace-shortcuts-disabled";
const shortcutToggle = document.getElementById("shortcuts-enabled");

function focusField(name) {
  if (!form.elements[name]) return;
  selectTab(0);
  form.elements[name].focus();
}

// By key. An element with `data-key` adds a shortcut that clicks it.
const shortcuts = {
  u: undo,
  t: selectNextTab,
  g: () => focusField("comment"),
  o: () => focusField("code"),
  ArrowRight: () => moveActiveTrait(1),
  ArrowLeft: () => moveActiveTrait(-1),
  Backspace: () => moveActiveTrait(-1),
};

function runShortcut(key) {
  const element = [...document.querySelectorAll("[data-key]")].find((candidate) => candidate.dataset.key === key && !candidate.hidden);
  const handler = shortcuts[key] ?? extensions.shortcuts[key];
  if (element) element.click();
  else handler?.();
  return Boolean(element ?? handler);
}

// Returns true if `event` was consumed.
function handleKey(event) {
  const { target, key, shiftKey, altKey, repeat } = event;
  const hasCommand = (event.ctrlKey || event.metaKey) && !altKey;
  const isTextField = target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  const isTypedScore = isTextField && target.closest("[data-trait]") !== null;
  if (isTextField && key === "Escape") {
    focusEssay();
    return true;
  }
  // The forms under the essay keep their native keys.
  if (target.form && target.form !== form && isTextField) return false;
  if (!hasCommand && !isTextField && extensions.handleKey(event)) return true;
  if (key === "Enter") {
    if (!hasCommand && target.matches("a, button, summary, textarea")) return false;
    // Key auto-repeat must not accept a series of unread essays.
    if (!repeat && !(isTypedScore && finishTypedScore())) runShortcut(shiftKey ? "Shift+Enter" : "Enter");
    return true;
  }
  if (hasCommand) return key === "z" && !isTextField && runShortcut("u");
  if (isTextField && !(isTypedScore && /^[a-z?]$/i.test(key))) return false;
  if (key.length > 1) return !altKey && !shiftKey && !(target.type === "radio" && key.startsWith("Arrow")) && runShortcut(key);
  // With Alt, a letter is a shortcut even if a level starts with it. On macOS `key` is then a symbol.
  const letter = (/^[a-z]$/i.test(key) ? key : altKey ? event.code.match(/^Key([A-Z])$/)?.[1] : null)?.toLowerCase();
  const shortcutKey = letter ? (shiftKey ? letter.toUpperCase() : letter) : key;
  if (repeat || key === " " || !(altKey || shortcutToggle.checked)) return false;
  if (isTypedScore) focusEssay();
  return (!altKey && handleScoreKey(key)) || runShortcut(shortcutKey);
}

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing || document.querySelector("dialog[open]")) return;
  if (handleKey(event)) event.preventDefault();
});

shortcutToggle.checked = !localStorage.getItem(SHORTCUTS_DISABLED_KEY);
shortcutToggle.addEventListener("change", () => {
  if (shortcutToggle.checked) localStorage.removeItem(SHORTCUTS_DISABLED_KEY);
  else localStorage.setItem(SHORTCUTS_DISABLED_KEY, "true");
});

// This listener captures, so that site.js sees only the submission that follows the autosave.
addEventListener("submit", async (event) => {
  const { target, submitter } = event;
  if (target.method !== "post" || target.matches("[data-sign-out]")) return;
  const isValid = extensions.commitInput() && (target !== form || validateScores());
  if (isValid && !hasUnsavedChanges()) return void (target.elements.csrfmiddlewaretoken.value = getCsrfToken());
  event.preventDefault();
  if (isValid && (await flush())) target.requestSubmit(submitter);
}, true);

document.addEventListener("click", async (event) => {
  const { target } = event;
  const dialog = document.getElementById(target.closest("[data-dialog]")?.dataset.dialog);
  dialog?.showModal();
  if (target.matches("dialog")) target.close();
  const link = target.closest("a[href]:not([href^='#'], [target])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || !extensions.commitInput() || !hasUnsavedChanges()) return;
  event.preventDefault();
  // After a failure, the beforeunload prompt lets the user stay.
  await flush();
  location.assign(link.href);
});

addEventListener("beforeunload", (event) => {
  if (extensions.commitInput() && !hasUnsavedChanges()) return;
  flush();
  event.preventDefault();
});

// The arrow keys move through the class list, and Enter in its search opens the first match.
document.getElementById("class-list")?.addEventListener("keydown", (event) => {
  const controls = [...event.currentTarget.querySelectorAll("input, li a")];
  const index = controls.indexOf(event.target);
  const offset = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (offset) controls[index + offset]?.focus();
  else if (event.key === "Enter" && event.target.type === "search") findFirstMatch(controls.slice(1), event.target.value)?.click();
  else return;
  event.preventDefault();
});

// The server's filtered list may not have arrived yet.
function findFirstMatch(links, query) {
  const terms = query.toLowerCase().split(/\s+/);
  return links.find((link) => terms.every((term) => link.textContent.toLowerCase().includes(term)));
}

// An element with data-span="START,END", such as one of the machine's reasons, highlights its passage.
for (const type of ["mouseover", "focusin", "click"]) {
  document.querySelector(".side-panel").addEventListener(type, ({ target }) => {
    const [start, end] = target.closest("[data-span]")?.dataset.span.split(",").map(Number) ?? [];
    highlightSpans("reason", end ? [{ start, end }] : [], 3);
    if (end && type !== "mouseover") scrollToSpan({ start, end });
  });
}

focusEssay();
flush();
