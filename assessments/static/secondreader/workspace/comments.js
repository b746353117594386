// Inline comments and the machine's suggestions. A change is shown at once, then queued.
// An operation is { old, new, drop, restore }: a comment's content before and after, or null, and
// the key of a suggestion to drop or restore.

import { postPayload } from "./client.js";
import { openComposer, setBank } from "./composer.js";
import { pushUndo } from "./history.js";
import { activateItem, getActiveItem, getItems, hasMargin, isItemVisible, renderCards } from "./margin.js";
import { announce, config } from "./page.js";
import { enqueueOperations, queue, syncEvents } from "./sync.js";

const POLL_INTERVAL_MS = 1000;
const MAX_POLL_INTERVAL_MS = 15000;
const suggestionStatus = document.getElementById("suggestion-status");
const keepAllButton = document.getElementById("keep-all");
let comments = config.comments;
let suggestions = [];
let droppedKeys = new Set();

const getContent = ({ start, end, text, suggestion_key = "" }) => ({ start, end, text, suggestion_key });
const hasSameContent = (a, b) => a.start === b?.start && a.end === b.end && a.text === b.text;
const convertSuggestion = (suggestion) => getContent({ ...suggestion, suggestion_key: suggestion.key });
const getOpenSuggestions = () => getItems().filter((item) => item.isSuggestion);

function applyOperation(operation) {
  comments = comments.filter((comment) => !hasSameContent(comment, operation.old) && !hasSameContent(comment, operation.new));
  if (operation.new) comments.push(operation.new);
  if (operation.drop) droppedKeys.add(operation.drop);
  droppedKeys.delete(operation.restore);
}

function render() {
  const decidedKeys = new Set([...droppedKeys, ...comments.map((comment) => comment.suggestion_key)]);
  const open = suggestions.filter(({ key }) => !decidedKeys.has(key));
  renderCards([...comments, ...open.map((suggestion) => ({ ...suggestion, isSuggestion: true }))], {
    keep: keepItem,
    edit: editItem,
    drop: dropItem,
    close: () => activateItem(null),
  });
  if (!suggestions.length) return;
  keepAllButton.hidden = open.length < 2;
  suggestionStatus.textContent = `${open.length || "No"} suggestion${open.length === 1 ? "" : "s"} left`;
}

function runOperations(operations) {
  operations.forEach(applyOperation);
  enqueueOperations(operations);
  render();
}

function performChange(description, operations) {
  // Undoing the addition of a duplicate must not delete the original.
  const isDuplicate = (operation) => comments.some((comment) => hasSameContent(comment, operation.new));
  const inverses = operations.map((operation) => ({ old: isDuplicate(operation) ? null : operation.new, new: operation.old, restore: operation.drop }));
  runOperations(operations);
  pushUndo(description, () => {
    runOperations(inverses);
    const [{ old, new: added, drop }] = operations;
    activateItem(getItems().find((item) => (old ? hasSameContent(item, old) : item.key && item.key === (drop ?? added.suggestion_key))) ?? null);
  });
}

function activateSuggestionAfter(previous) {
  const open = getOpenSuggestions();
  const next = open.find((item) => item.start >= previous.start) ?? open[0] ?? null;
  activateItem(next);
  announce(next ? `Next suggestion: ${next.text}` : "No suggestion is left.");
}

export function composeComment(span) {
  activateItem(null);
  openComposer(span, "", (text) => performChange("the new comment", [{ new: getContent({ ...span, text }) }]));
}

function keepItem(item) {
  if (!item.isSuggestion) return;
  performChange("keeping the suggestion", [{ new: convertSuggestion(item) }]);
  activateSuggestionAfter(item);
}

function editItem(item) {
  activateItem(null);
  openComposer(item, item.text, (text) => {
    const content = item.isSuggestion ? convertSuggestion(item) : getContent(item);
    if (!item.isSuggestion && text === item.text) return;
    performChange("the edit of the comment", [{ old: item.isSuggestion ? null : content, new: { ...content, text } }]);
    if (item.isSuggestion) activateSuggestionAfter(item);
  });
}

function dropItem(item) {
  if (!item.isSuggestion) return performChange("deleting the comment", [{ old: getContent(item), drop: item.suggestion_key }]);
  performChange("dropping the suggestion", [{ drop: item.key }]);
  activateSuggestionAfter(item);
}

// A key acts only on a card that the user can see. Otherwise it brings that card into view.
function createKeyHandler(action) {
  return () => {
    const item = getActiveItem();
    if (item && isItemVisible(item)) action(item);
    else activateItem(item ?? getOpenSuggestions()[0] ?? null);
  };
}

function moveActiveItem(offset) {
  const items = getItems();
  const index = items.indexOf(getActiveItem());
  const item = items.at(index < 0 ? Math.min(offset, 0) : (index + offset) % items.length) ?? null;
  activateItem(item);
  if (item) announce(item.text);
}

export const commentShortcuts = {
  k: createKeyHandler(keepItem),
  r: createKeyHandler(editItem),
  x: createKeyHandler(dropItem),
  j: () => moveActiveItem(1),
  J: () => moveActiveItem(-1),
  Escape: () => activateItem(null),
};

async function loadSuggestions(delayMs = POLL_INTERVAL_MS) {
  const result = await postPayload(config.suggestionsUrl).catch(() => ({ status: "unreachable" }));
  suggestionStatus.textContent = {
    pending: "Preparing suggestions…",
    unreachable: "Suggestions could not be loaded",
    failed: "The machine could not comment on this essay",
    done: "No suggestions",
  }[result.status];
  if (["pending", "unreachable"].includes(result.status)) {
    return void setTimeout(loadSuggestions, delayMs, Math.min(1.2 * delayMs, MAX_POLL_INTERVAL_MS));
  }
  suggestions = result.suggestions;
  droppedKeys = new Set(result.dropped_keys);
  queue.operations.forEach(applyOperation);
  render();
  if (hasMargin() && !getActiveItem()) activateItem(getOpenSuggestions()[0] ?? null, false);
}

keepAllButton?.addEventListener("click", () => {
  performChange("keeping the suggestions", getOpenSuggestions().map((item) => ({ new: convertSuggestion(item) })));
});
suggestionStatus?.addEventListener("click", () => activateItem(getOpenSuggestions()[0] ?? null));
syncEvents.addEventListener("comments", ({ detail }) => {
  setBank(detail.bank);
  const serialize = (list) => list.map((comment) => JSON.stringify(getContent(comment))).sort().join();
  // Replacing the cards would lose a click that is in progress.
  if (serialize(detail.comments) === serialize(comments)) return;
  comments = detail.comments;
  render();
});

queue.operations.forEach(applyOperation);
render();
// The bank also loads on return from its page in another tab. After a failure, the next save brings it.
const loadBank = () => postPayload(config.commentsUrl, { blind: config.isBlind }).then(({ bank }) => setBank(bank), () => {});
loadBank();
document.addEventListener("visibilitychange", () => document.hidden || loadBank());
// A failed prefetch needs no notice, because an essay's own page requests its suggestions again.
Promise.resolve(config.suggestionsUrl && loadSuggestions()).then(() => postPayload(config.prefetchUrl).catch(() => {}));
