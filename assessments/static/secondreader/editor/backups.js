// Keeps unsaved snapshots in localStorage, which outlives a reload, a closed tab and a session.
// They are encrypted with a key that the server gives only to their writer. TweetNaCl does this,
// because Web Crypto is unavailable over plain HTTP, and is too late for a tab that is closing.

import { config, postSnapshot } from "./client.js";

const STORAGE_PREFIX = `editor-backup:${config.writer}:${config.prompt}:`;
const { nonceLength } = nacl.secretbox;
const encryptionKey = Uint8Array.from(config.backupKey.match(/../g), (hex) => parseInt(hex, 16));

// Returns false if the browser's storage is full or disabled.
export function writeBackup(editorId, snapshot) {
  const nonce = nacl.randomBytes(nonceLength);
  const plaintext = new TextEncoder().encode(JSON.stringify({ snapshot, writtenAt: Date.now() }));
  const bytes = [...nonce, ...nacl.secretbox(plaintext, nonce, encryptionKey)];
  try {
    localStorage.setItem(STORAGE_PREFIX + editorId, btoa(bytes.map((byte) => String.fromCharCode(byte)).join("")));
    return true;
  } catch {
    return false;
  }
}

export function deleteBackup(editorId) {
  getStorage()?.removeItem(STORAGE_PREFIX + editorId);
}

// Returns this writer's backups for this prompt, newest first.
export function listBackups() {
  return Object.keys(getStorage() ?? {})
    .filter((key) => key.startsWith(STORAGE_PREFIX))
    .map((key) => readBackup(key.slice(STORAGE_PREFIX.length)))
    .filter(Boolean)
    .sort((a, b) => b.writtenAt - a.writtenAt);
}

// Saves another editor's backup on the server, and resolves to the editor state.
export async function uploadBackup({ editorId, snapshot, writtenAt }) {
  const state = await postSnapshot(config.saveUrl, snapshot);
  // That editor may still be open, and have written a newer backup meanwhile.
  if (readBackup(editorId)?.writtenAt === writtenAt) deleteBackup(editorId);
  return state;
}

function readBackup(editorId) {
  try {
    const bytes = Uint8Array.from(atob(localStorage.getItem(STORAGE_PREFIX + editorId)), (character) => character.charCodeAt(0));
    const plaintext = nacl.secretbox.open(bytes.subarray(nonceLength), bytes.subarray(0, nonceLength), encryptionKey);
    return plaintext && { editorId, ...JSON.parse(new TextDecoder().decode(plaintext)) };
  } catch {
    return null;
  }
}

function getStorage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}
