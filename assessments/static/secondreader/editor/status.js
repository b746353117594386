// Displays the save status, conflicts and errors.

import { config } from "./client.js";

const CAUSES = {
  offline: "there is no connection",
  server: "something went wrong at our end",
  "signed-out": "you have been signed out",
  closed: "this assignment is no longer open to you",
};
const renderedContent = new Map();

export const getElement = (id) => document.getElementById(id);

export function describeCause({ kind, message }) {
  return message || `${CAUSES[kind]}.`;
}

// An empty `message` removes the alert.
export function showAlert(id, message, hasSignInLink = false) {
  if (!hasContentChanged(id, message)) return;
  const alert = Object.assign(document.createElement("div"), { className: "alert alert-warning", textContent: message });
  if (hasSignInLink) {
    const textContent = `Sign in again as ${config.username}`;
    alert.append(" ", Object.assign(document.createElement("a"), { href: config.loginUrl, target: "_blank", textContent }));
  }
  getElement(id).replaceChildren(message && alert);
}

// `html` is a template that the server has rendered and escaped.
export function showFragment(id, html) {
  if (getElement(id) && hasContentChanged(id, html)) getElement(id).innerHTML = html;
}

export function showSaveStatus(saver) {
  const { state, error } = saver;
  const label = getStatusLabel(saver);
  if (label !== null) getElement("saved").textContent = label;
  showAlert("save-error", describeSaveError(saver), error?.kind === "signed-out");
  for (const [id, html] of Object.entries(state?.fragments ?? {})) showFragment(id, html);
}

// Returns null while the label that the server rendered is still right.
function getStatusLabel({ isDirty, error, state }) {
  if (isDirty) return error ? "Not saved" : "Saving…";
  if (!state) return null;
  if (state.outcome === "kept") return `Kept as draft ${state.draft_number}`;
  if (state.outcome === "outdated") return "Out of date";
  if (state.is_handed_in) return "Handed in";
  return state.revision ? "Saved" : "";
}

function describeSaveError({ isDirty, error, hasBackup }) {
  if (!error) return "";
  if (!isDirty) return error.kind === "signed-out" ? "You have been signed out." : "";
  const backup = hasBackup ? "Your text is kept on this computer" : "Keep this tab open: it has the only copy of your text";
  const advice = { rejected: ".", closed: ". Copy it, and tell your teacher." }[error.kind] ?? ", and saving is tried again every few seconds.";
  return `Not saved: ${describeCause(error)} ${backup}${advice}`;
}

// A screen reader announces an alert each time it is inserted, so unchanged content is left alone.
function hasContentChanged(id, content) {
  const hasChanged = renderedContent.get(id) !== content;
  renderedContent.set(id, content);
  return hasChanged;
}
