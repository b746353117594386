// The queue of unsaved changes: the form's draft, and operations on inline comments.
// It is mirrored in sessionStorage until the server confirms it, so a reload loses nothing.

import { postPayload } from "./client.js";
import { config, showNotice } from "./page.js";

const RETRY_DELAY_MS = 3000;
const statusElement = document.getElementById("save-status");
const failureElement = document.getElementById("save-failure");
const conflictElement = document.getElementById("save-conflict");

// Dispatches "total", "comments" and "draft-replaced", each with the new value as `detail`.
export const syncEvents = new EventTarget();

export const queue = loadBackup() ?? {
  pageId: [...crypto.getRandomValues(new Uint32Array(2))].join(""),
  sequence: 0,
  baseRevision: config.revision,
  // The draft to store, or null.
  values: null,
  operations: [],
};
let runningFlush = null;
let flushTimer;
// True if the stored draft has changes that the form has not submitted.
let hasDraft = false;
// The other page's draft, while the user has not chosen between the two.
let conflict = null;

function loadBackup() {
  try {
    return JSON.parse(sessionStorage.getItem(config.storageKey));
  } catch {
    return null;
  }
}

function storeBackup() {
  try {
    if (hasUnsavedChanges()) sessionStorage.setItem(config.storageKey, JSON.stringify(queue));
    else sessionStorage.removeItem(config.storageKey);
  } catch {
    // Without storage, the beforeunload prompt still protects the changes.
  }
}

function emit(type, detail) {
  syncEvents.dispatchEvent(new CustomEvent(type, { detail }));
}

export function hasUnsavedChanges() {
  return queue.values !== null || queue.operations.length > 0;
}

export function enqueueDraft(values, delayMs = 0) {
  queue.values = values;
  scheduleFlush(delayMs);
}

export function enqueueOperations(operations) {
  queue.operations.push(...operations);
  scheduleFlush(0);
}

function scheduleFlush(delayMs) {
  storeBackup();
  if (failureElement.hidden && !conflict) statusElement.textContent = "Saving…";
  clearTimeout(flushTimer);
  flushTimer = setTimeout(flush, delayMs);
}

// Resolves to true once everything is saved, or to false after a failure or a conflict.
export function flush() {
  clearTimeout(flushTimer);
  if (!hasUnsavedChanges()) return Promise.resolve(true);
  return (runningFlush ??= sendQueue().finally(() => (runningFlush = null)));
}

async function sendQueue() {
  let isRefused = false;
  try {
    while (queue.operations.length || (queue.values && !conflict)) {
      if (!(await (queue.operations.length ? sendOperation() : sendDraft()))) isRefused = true;
      storeBackup();
    }
  } catch (error) {
    const advice = error.isPermanent ? "" : " Your changes are kept in this tab, and saving is retried.";
    const message = `Not saved. ${error.message}${advice}`;
    if (failureElement.textContent !== message) failureElement.textContent = message;
    failureElement.hidden = false;
    statusElement.textContent = "Not saved";
    if (!error.isPermanent) flushTimer = setTimeout(flush, RETRY_DELAY_MS);
    return false;
  }
  failureElement.hidden = true;
  statusElement.textContent = conflict || isRefused ? "Not saved" : hasDraft ? "Draft saved" : "Saved";
  return !conflict && !isRefused;
}

// Resolves to false if the server refused the operation, whose text a notice then shows.
async function sendOperation() {
  const [operation] = queue.operations;
  let result;
  try {
    result = await postPayload(config.commentsUrl, { ...operation, blind: config.isBlind });
  } catch (error) {
    if (!error.isPermanent) throw error;
    result = { refusal: error.message };
  }
  queue.operations.shift();
  if (result.refusal) showNotice(`Not saved. ${result.refusal}${operation.new ? ` You wrote: ${operation.new.text}` : ""}`);
  if (result.is_conflict) showNotice("That comment was changed or deleted elsewhere meanwhile. Yours is saved as a new one.");
  if (result.comments && !queue.operations.length) emit("comments", result);
  return !result.refusal;
}

async function sendDraft() {
  const { values } = queue;
  const revision = `${queue.pageId}-${++queue.sequence}`;
  storeBackup();
  const result = await postPayload(location.href, { values, revision, base_revision: queue.baseRevision, key: config.draftKey });
  if (result.conflict) {
    conflict = result.conflict;
    conflictElement.hidden = false;
    return true;
  }
  queue.baseRevision = revision;
  hasDraft = Object.keys(values).length > 0;
  if (queue.values === values) queue.values = null;
  emit("total", result.total);
  return true;
}

conflictElement.addEventListener("click", ({ target }) => {
  const choice = target.closest("button")?.value;
  if (!choice) return;
  const { revision, values } = conflict;
  conflict = null;
  conflictElement.hidden = true;
  queue.baseRevision = revision;
  if (choice === "local") return scheduleFlush(0);
  // Without a stored draft, the other page has submitted the grade, which a reload shows.
  if (revision) return emit("draft-replaced", values);
  queue.values = null;
  storeBackup();
  location.reload();
});

addEventListener("online", flush);
addEventListener("signed-out", () => Object.assign(queue, { values: null, operations: [] }));
document.addEventListener("visibilitychange", flush);
