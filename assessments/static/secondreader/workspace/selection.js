// Selection of a passage to comment on: by mouse, by touch, or by sentences and words with keys.
// This is the entry module of inline comments.

import { commentShortcuts, composeComment } from "./comments.js";
import { commitComposer } from "./composer.js";
import { extensions } from "./extensions.js";
import { announce, essayPane, focusEssay } from "./page.js";
import { createIndexRange, displayedText, getSelectedSpan, positionUnderSpan, scrollToRange, textElement } from "./text.js";

// A tap clears the selection before its "click" event.
const HIDE_DELAY_MS = 300;
const commentButton = document.getElementById("comment-on-selection");
const hint = document.getElementById("selection-hint");
let selectedSpan = null;
let hideTimer;
// The [startIndex, endIndex] of the keyboard selection, or null outside that mode.
let cursor = null;
const segmentCache = {};

// Returns the [startIndex, endIndex] of each "sentence" or "word".
function getSegments(granularity) {
  const segmenter = new Intl.Segmenter(textElement.lang || undefined, { granularity });
  return (segmentCache[granularity] ??= [...segmenter.segment(displayedText)]
    .filter(({ segment, isWordLike }) => isWordLike ?? segment.trim())
    .map(({ index, segment }) => [index, index + segment.trimEnd().length]));
}

function setCursor(indices) {
  cursor = indices;
  hint.hidden = !cursor;
  getSelection().removeAllRanges();
  if (!cursor) return;
  const range = createIndexRange(...cursor);
  getSelection().addRange(range);
  scrollToRange(range);
  announce(displayedText.slice(...cursor));
}

// Opens the composer on the selection. Without one, selects the first visible sentence.
function startComment() {
  const span = getSelectedSpan();
  if (span) return composeOnSpan(span);
  const paneTop = Math.max(0, essayPane.getBoundingClientRect().top);
  const sentences = getSegments("sentence");
  const sentence = sentences.find((indices) => createIndexRange(...indices).getBoundingClientRect().top >= paneTop) ?? sentences.at(-1);
  if (!sentence) return composeComment({ start: 0, end: 0 });
  focusEssay();
  setCursor(sentence);
}

function composeOnSpan(span) {
  setCursor(null);
  commentButton.hidden = true;
  composeComment(span);
}

// Returns true if the keyboard selection mode consumed `event`.
function handleSelectionKey({ key, shiftKey }) {
  if (!cursor) return false;
  if (key === "Escape") setCursor(null);
  else if (key === "Enter") startComment();
  else if (key.startsWith("Arrow")) moveCursor(key, shiftKey);
  else return false;
  return true;
}

function moveCursor(key, isExtending) {
  const segments = getSegments(["ArrowUp", "ArrowDown"].includes(key) ? "sentence" : "word");
  const isForward = ["ArrowDown", "ArrowRight"].includes(key);
  const [startIndex, endIndex] = cursor;
  if (isExtending) {
    const target = isForward ? segments.find(([, end]) => end > endIndex) : segments.findLast(([, end]) => startIndex < end && end < endIndex);
    if (target) setCursor([startIndex, target[1]]);
  } else {
    // From a sentence, the right arrow goes to its first word.
    const target = isForward
      ? segments.find(([start, end]) => start > startIndex || (start === startIndex && end < endIndex))
      : segments.findLast(([start]) => start < startIndex);
    if (target) setCursor(target);
  }
}

document.addEventListener("selectionchange", () => {
  clearTimeout(hideTimer);
  const span = getSelectedSpan();
  if (span) {
    selectedSpan = span;
    commentButton.hidden = Boolean(cursor);
    positionUnderSpan(commentButton, span);
  } else {
    cursor = null;
    hint.hidden = true;
    hideTimer = setTimeout(() => (commentButton.hidden = true), HIDE_DELAY_MS);
  }
});
// During a drag, the button under the pointer would end the selection at the essay's end.
textElement.addEventListener("mousedown", () => {
  cursor = null;
  hint.hidden = commentButton.inert = true;
});
for (const type of ["mouseup", "dragend"]) document.addEventListener(type, () => (commentButton.inert = false));
for (const button of [commentButton, document.getElementById("add-comment")]) {
  button.addEventListener("mousedown", (event) => event.preventDefault());
}
commentButton.addEventListener("click", () => composeOnSpan(selectedSpan));
document.getElementById("add-comment").addEventListener("click", startComment);

Object.assign(extensions, { shortcuts: commentShortcuts, handleKey: handleSelectionKey, commitInput: commitComposer });
