// Requests feedback, and reports a failure of the request or of the polling that follows it.

import { createServerError, REQUEST_TIMEOUT_MS, RequestError } from "./client.js";
import { describeCause, getElement, showAlert } from "./status.js";

htmx.config.timeout = REQUEST_TIMEOUT_MS;
let hasPollFailed = false;
let hasShownSupport = Boolean(getElement("support").textContent.trim());

export async function requestFeedback(url, values) {
  for (const card of document.querySelectorAll(".advice > details")) card.open = false;
  try {
    await htmx.ajax("POST", url, { target: "#feedback", swap: "outerHTML", values });
  } catch {
    // The htmx:afterRequest listener has reported the network error.
    return;
  }
  if (!getElement("action-error").textContent) getElement("feedback").scrollIntoView({ block: "nearest" });
}

// On a phone, the feedback that has just been scrolled to would leave the message above the screen.
document.addEventListener("htmx:oobAfterSwap", () => {
  if (!hasShownSupport && getElement("support").textContent.trim()) {
    hasShownSupport = true;
    getElement("support").scrollIntoView({ block: "nearest" });
  }
});

export function showFeedbackError(error) {
  const advice = error.kind === "rejected" ? "" : " Press Get feedback to try again.";
  showAlert("action-error", `No feedback: ${describeCause(error)}${advice}`);
}

function getRequestError(xhr) {
  if (xhr.status === 0) return new RequestError("offline");
  if (xhr.getResponseHeader("HX-Refresh")) return new RequestError("signed-out");
  if (xhr.status === 422) return new RequestError("rejected", JSON.parse(xhr.responseText).error);
  if (xhr.status === 404) return new RequestError("closed");
  return xhr.status === 200 ? null : createServerError(xhr.responseText);
}

// After a session expires, htmx would reload the page while the student is typing.
document.addEventListener("htmx:beforeOnLoad", (event) => {
  if (event.detail.xhr.getResponseHeader("HX-Refresh")) event.preventDefault();
});

document.addEventListener("htmx:afterRequest", ({ detail: { target, xhr, requestConfig } }) => {
  if (target.id !== "feedback") return;
  const error = getRequestError(xhr);
  if (requestConfig.verb === "post") {
    if (error) showFeedbackError(error);
  } else if (error || hasPollFailed) {
    hasPollFailed = Boolean(error);
    showAlert("action-error", error ? `Your feedback is delayed: ${describeCause(error)} The page keeps trying.` : "");
  }
});
