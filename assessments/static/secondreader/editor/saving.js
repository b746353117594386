// Saves the text as it is typed, and polls for changes from other editors.
// After its start, it never writes to the textarea.

import { deleteBackup, listBackups, uploadBackup, writeBackup } from "./backups.js";
import { config, postSnapshot, RequestError, RETRY_DELAY_MS } from "./client.js";

const DEBOUNCE_MS = 800;
const MAX_SAVE_DELAY_MS = 5000;
const POLL_INTERVAL_MS = 15000;
const MAX_VECTOR_ENTRIES = 20;

export class Saver {
  // The server's last editor state, and the RequestError of the last attempt if it failed.
  state = null;
  error = null;
  hasBackup = false;
  #editorId = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16).padStart(16, "a");
  #channel = new BroadcastChannel(`editor:${config.writer}:${config.prompt}`);
  #queue = Promise.resolve();
  #pendingBackups = [];
  #isDirty = false;
  #isStopped = false;
  #firstEditAt = null;
  #textarea;
  #onChange;
  #timer;

  constructor(textarea, revision, onChange) {
    this.#textarea = textarea;
    this.#onChange = onChange;
    this.snapshot = { text: textarea.defaultValue, revision, versionVector: {} };
    this.#channel.onmessage = () => this.sync();
  }

  get isDirty() {
    return this.#isDirty && !this.#isStopped;
  }

  start() {
    this.#pendingBackups = listBackups();
    // On a slow connection, typing can begin before this script arrives.
    const isUntouched = this.#textarea.value === this.snapshot.text;
    if (isUntouched && this.#pendingBackups.length) this.#adoptBackup(this.#pendingBackups.shift());
    this.#recordEdit();
    this.#scheduleSync(this.#isDirty ? 0 : POLL_INTERVAL_MS);
    // An upload, a restore or a choice may have preceded this page load.
    this.#channel.postMessage("changed");
  }

  // Stops all requests and clears the textarea. An unsaved text stays in its backup.
  stop() {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    this.#textarea.value = "";
  }

  handleInput() {
    this.#recordEdit();
    this.#firstEditAt ??= Date.now();
    this.#scheduleSync(Math.min(DEBOUNCE_MS, this.#firstEditAt + MAX_SAVE_DELAY_MS - Date.now()));
  }

  // Saves any edit and refreshes `state`. Resolves to false if that failed.
  sync() {
    clearTimeout(this.#timer);
    this.#firstEditAt = null;
    const attempt = this.#queue.then(() => !this.#isStopped && this.#attemptSync());
    this.#queue = attempt.catch(reportError);
    return attempt;
  }

  async #attemptSync() {
    this.#recordEdit();
    try {
      await this.#sendSnapshot();
      if (this.#pendingBackups.length) {
        await this.#uploadPendingBackups();
        await this.#sendSnapshot();
      }
      this.error = null;
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      this.error = error;
    }
    const shouldRetry = this.error ? this.error.kind !== "rejected" : this.#isDirty;
    if (this.#firstEditAt === null) this.#scheduleSync(shouldRetry ? RETRY_DELAY_MS : POLL_INTERVAL_MS);
    this.#onChange();
    return !this.error;
  }

  async #sendSnapshot() {
    const sent = this.snapshot;
    const wasDirty = this.#isDirty;
    this.state = await postSnapshot(wasDirty ? config.saveUrl : config.stateUrl, sent);
    this.#isDirty = this.snapshot !== sent;
    if (this.state.outcome === "current") this.snapshot.revision = this.state.revision;
    this.#updateBackup();
    if (wasDirty) this.#channel.postMessage("changed");
  }

  async #uploadPendingBackups() {
    while (this.#pendingBackups.length) {
      try {
        await uploadBackup(this.#pendingBackups[0]);
      } catch (error) {
        // A rejected backup stays in storage, and is opened in the editor at the next page load.
        if (error.kind !== "rejected") throw error;
      }
      this.#pendingBackups.shift();
    }
  }

  #adoptBackup({ editorId, snapshot }) {
    const entries = Object.entries(snapshot.versionVector).slice(-MAX_VECTOR_ENTRIES);
    this.snapshot = { ...snapshot, versionVector: Object.fromEntries(entries) };
    this.#textarea.value = snapshot.text;
    this.#isDirty = true;
    this.#updateBackup();
    if (this.hasBackup) deleteBackup(editorId);
    this.#onChange();
  }

  #recordEdit() {
    const { text, revision, versionVector } = this.snapshot;
    if (this.#isStopped || this.#textarea.value === text) return;
    const editCount = (versionVector[this.#editorId] ?? 0) + 1;
    this.snapshot = { text: this.#textarea.value, revision, versionVector: { ...versionVector, [this.#editorId]: editCount } };
    this.#isDirty = true;
    this.#updateBackup();
    this.#onChange();
  }

  #updateBackup() {
    if (this.#isDirty) this.hasBackup = writeBackup(this.#editorId, this.snapshot);
    else deleteBackup(this.#editorId);
  }

  #scheduleSync(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.sync(), delay);
  }
}
