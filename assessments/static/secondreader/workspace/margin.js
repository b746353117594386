// The cards of comments and suggestions, aligned with their passages where there is a margin.

import { createElement, essayPane, focusEssay } from "./page.js";
import { createSpanRange, highlightSpans, scrollToSpan, textElement } from "./text.js";

const CARD_GAP_PX = 6;
const margin = document.getElementById("margin");
// The rendered items, each with its `card`, in text order.
let items = [];
let activeItem = null;

export const getItems = () => items;
export const getActiveItem = () => activeItem;
export const hasMargin = () => getComputedStyle(margin).position === "relative";

// `handlers` maps the `value` of each button of a card to a function that takes the item.
export function renderCards(newItems, handlers) {
  if (margin.contains(document.activeElement)) focusEssay();
  items = newItems.map((item) => ({ ...item })).sort((a, b) => a.start - b.start || a.end - b.end);
  for (const item of items) item.card = createCard(item, handlers);
  margin.replaceChildren(...items.map((item) => item.card));
  highlightSpans("suggestion", items.filter((item) => item.isSuggestion));
  highlightSpans("comment", items.filter((item) => !item.isSuggestion), 1);
  const isSame = (item) => ["start", "end", "text", "isSuggestion"].every((name) => item[name] === activeItem?.[name]);
  activateItem(items.find(isSame) ?? null, false);
}

function createCard(item, handlers) {
  const card = document.getElementById(item.isSuggestion ? "suggestion-card" : "comment-card").content.firstElementChild.cloneNode(true);
  const quote = item.end ? createSpanRange(item).toString() : "";
  card.querySelector(".card-quote").append(quote ? createElement("q", { lang: textElement.lang }, quote) : "The whole essay");
  card.querySelector(".card-text").textContent = item.text;
  card.querySelector(".card-source").textContent = item.isSuggestion ? `Suggestion · ${item.critic}` : (item.author ?? "");
  card.addEventListener("focusin", () => activeItem === item || activateItem(item));
  card.addEventListener("click", ({ target }) => handlers[target.closest("button")?.value]?.(item));
  return card;
}

export function activateItem(item, shouldScroll = true) {
  activeItem = item;
  for (const candidate of items) candidate.card.classList.toggle("is-active", candidate === item);
  highlightSpans("active", item ? [item] : [], 2);
  layOutCards();
  if (!item || !shouldScroll) return;
  if (hasMargin()) item.card.scrollIntoView({ block: "nearest" });
  scrollToSpan(item);
}

export function isItemVisible(item) {
  const [card, pane] = [item.card.getBoundingClientRect(), essayPane.getBoundingClientRect()];
  return !hasMargin() || (card.top + 20 >= pane.top && card.top + 40 <= pane.bottom);
}

// The active card is as near its passage as the cards above it allow, and no two cards overlap.
function layOutCards() {
  if (!hasMargin()) return margin.style.removeProperty("min-height");
  const marginTop = margin.getBoundingClientRect().top;
  const heights = items.map((item) => item.card.offsetHeight + CARD_GAP_PX);
  const tops = items.map((item) => (item.end ? createSpanRange(item).getBoundingClientRect().top - marginTop : 0));
  for (let index = items.indexOf(activeItem) - 1; index >= 0; index--) {
    tops[index] = Math.min(tops[index], tops[index + 1] - heights[index]);
  }
  let bottom = 0;
  items.forEach((item, index) => {
    const top = Math.max(tops[index], bottom);
    item.card.style.setProperty("--top", `${top}px`);
    bottom = top + heights[index];
  });
  margin.style.minHeight = `${bottom}px`;
}

textElement.addEventListener("click", ({ clientX, clientY }) => {
  if (!getSelection().isCollapsed) return;
  const containsPointer = (box) => box.left <= clientX && clientX <= box.right && box.top <= clientY && clientY <= box.bottom;
  const hits = items.filter((item) => item.end && [...createSpanRange(item).getClientRects()].some(containsPointer));
  // Repeated clicks cycle through overlapping passages.
  activateItem(hits[(hits.indexOf(activeItem) + 1) % hits.length] ?? null, false);
});
new ResizeObserver(() => requestAnimationFrame(layOutCards)).observe(textElement);
document.fonts.ready.then(layOutCards);
