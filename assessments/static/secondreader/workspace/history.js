// The undo stack of this page's changes to scores and inline comments.

import { announce } from "./page.js";

const undoButton = document.getElementById("undo");
const stack = [];
let hasHadChanges = false;

export function pushUndo(description, revert) {
  stack.push({ description, revert });
  hasHadChanges = true;
  undoButton.disabled = false;
}

// On a page without changes, undoes the last submitted grade. Repeated calls never reach it.
export function undo() {
  const entry = stack.pop();
  if (entry) {
    entry.revert();
    announce(`Undid ${entry.description}.`);
    undoButton.disabled = !stack.length;
  } else if (!hasHadChanges) {
    document.getElementById("undo-submitted")?.click();
  }
}

undoButton.addEventListener("click", undo);
