// Conversion between DOM ranges in the essay and spans of its stored text.
// An index counts UTF-16 code units of the displayed text. An offset counts code points of the
// stored text, in which the names are not masked.

import { config } from "./page.js";

export const textElement = document.getElementById("essay-text");
export const displayedText = textElement.textContent;

// The index of each displayed code point, and that of the end.
const codePointIndices = [0];
for (const character of displayedText) codePointIndices.push(codePointIndices.at(-1) + character.length);

// For each mask, its span in the stored and in the displayed text, in code points.
const masks = [];
let lengthDifference = 0;
for (const [start, end, labelLength] of config.masks) {
  masks.push({ stored: [start, end], displayed: [start + lengthDifference, start + lengthDifference + labelLength] });
  lengthDifference += labelLength - (end - start);
}

// A position inside a mask moves outwards, so that a span covers whole masks.
function mapPosition(position, source, target, isEnd) {
  const mask = masks.findLast((candidate) => candidate[source][0] < position);
  if (!mask) return position;
  return position < mask[source][1] ? mask[target][Number(isEnd)] : position - mask[source][1] + mask[target][1];
}

function convertIndexToOffset(index, isEnd) {
  return mapPosition(codePointIndices.findLastIndex((candidate) => candidate <= index), "displayed", "stored", isEnd);
}

function convertOffsetToIndex(offset, isEnd) {
  return codePointIndices[mapPosition(offset, "stored", "displayed", isEnd)] ?? displayedText.length;
}

function findBoundary(index) {
  const walker = document.createTreeWalker(textElement, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); index -= node.length) {
    if (index <= node.length) return [node, index];
  }
  return [textElement, textElement.childNodes.length];
}

// A boundary before or after the essay is clamped to it.
export function getBoundaryIndex(node, offset) {
  const range = new Range();
  range.selectNodeContents(textElement);
  const comparison = range.comparePoint(node, offset);
  if (comparison === 0) range.setEnd(node, offset);
  return comparison < 0 ? 0 : range.toString().length;
}

export function createIndexRange(startIndex, endIndex) {
  const range = new Range();
  range.setStart(...findBoundary(startIndex));
  range.setEnd(...findBoundary(endIndex));
  return range;
}

export function createSpanRange({ start, end }) {
  return createIndexRange(convertOffsetToIndex(start, false), convertOffsetToIndex(end, true));
}

// Returns the span of the selection within the essay, without surrounding white space, or null.
export function getSelectedSpan() {
  const selection = getSelection();
  if (selection.isCollapsed || !selection.rangeCount) return null;
  const range = selection.getRangeAt(0);
  const startIndex = getBoundaryIndex(range.startContainer, range.startOffset);
  const passage = displayedText.slice(startIndex, getBoundaryIndex(range.endContainer, range.endOffset));
  if (!passage.trim()) return null;
  return {
    start: convertIndexToOffset(startIndex + passage.length - passage.trimStart().length, false),
    end: convertIndexToOffset(startIndex + passage.trimEnd().length, true),
  };
}

// Paints `spans` with the style ::highlight(name). The DOM, and so the selection, is unchanged.
export function highlightSpans(name, spans, priority = 0) {
  CSS.highlights?.set(name, Object.assign(new Highlight(...spans.map(createSpanRange)), { priority }));
}

export function scrollToSpan(span) {
  scrollToRange(createSpanRange(span));
}

export function scrollToRange(range) {
  const marker = document.getElementById("scroll-marker");
  const { top, height } = range.getBoundingClientRect();
  marker.style.top = `${height ? top - marker.parentElement.getBoundingClientRect().top : 0}px`;
  marker.style.height = `${height}px`;
  marker.scrollIntoView({ block: "nearest" });
}

// Positions the absolutely positioned `element` under `span`.
export function positionUnderSpan(element, span) {
  const parent = element.parentElement.getBoundingClientRect();
  const line = [...createSpanRange(span).getClientRects()].at(-1) ?? { bottom: parent.top, left: parent.left };
  element.style.setProperty("--top", `${line.bottom - parent.top}px`);
  element.style.setProperty("--left", `${line.left - parent.left}px`);
}
