// Handles the editor's buttons. Each saves first, so a failed request never navigates away from the text.

import { buildFields } from "./client.js";
import { requestFeedback, showFeedbackError } from "./feedback.js";
import { describeCause, showAlert } from "./status.js";

export function bindActions(form, saver) {
  const feedbackUrl = form.action;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    event.stopPropagation();
    if (form.ariaBusy) return;
    const button = event.submitter;
    form.ariaBusy = "true";
    try {
      await runAction(form, saver, button, button.id === "ask" ? feedbackUrl : button.formAction);
    } finally {
      form.ariaBusy = null;
    }
  });
}

async function runAction(form, saver, button, url) {
  const [file] = form.elements.document.files;
  showAlert("action-error", "");
  if (!(await saver.sync())) return showRequestError(button, saver.error);
  const reason = getBlockingReason(button, saver.state);
  if (reason) return showAlert("action-error", reason);
  const question = file ? `Hand in the document "${file.name}" now? You cannot change it afterwards.` : button.dataset.confirm;
  if (button.id === "hand-in" && !confirm(question)) return;
  const fields = buildFields(saver.snapshot);
  if (button.id === "ask" && !file) return requestFeedback(url, fields);
  for (const name of ["csrfmiddlewaretoken", "revision", "version_vector"]) form.elements[name].value = fields[name];
  form.action = url;
  form.submit();
}

function showRequestError(button, error) {
  if (!error) return;
  if (button.id === "ask") return showFeedbackError(error);
  const result = button.id === "hand-in" ? "Not handed in" : "Nothing was changed";
  showAlert("action-error", `${result}: ${describeCause(error)} Press ${button.textContent} to try again.`);
}

function getBlockingReason(button, state) {
  if (state.is_handed_in) return "This work is already handed in. Only a teacher can reopen it.";
  if ("choice" in button.dataset) return "";
  if (state.has_conflict && (button.id === "hand-in" || state.outcome !== "current")) return "First choose which version to go on with.";
  return state.outcome === "current" ? "" : "First open the newer version.";
}
