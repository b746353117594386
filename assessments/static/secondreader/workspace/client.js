// Requests from the workspace to the server.

import { config, form } from "./page.js";

const REQUEST_TIMEOUT_MS = 15000;
// Browsers limit the total size of keepalive requests to 64 KiB.
const MAX_KEEPALIVE_BYTES = 30000;

// `isPermanent` is true if the server refused the content, so that a retry cannot succeed.
export class RequestError extends Error {
  constructor(message, isPermanent = false) {
    super(message);
    this.isPermanent = isPermanent;
  }
}

// Signing in again rotates the token, so the cookie takes precedence over the page.
export function getCsrfToken() {
  return document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? form.elements.csrfmiddlewaretoken.value;
}

// Posts `payload` as JSON in the field "workspace". Resolves to the response body, or rejects with
// a RequestError.
export async function postPayload(url, payload = {}) {
  const body = new URLSearchParams({
    csrfmiddlewaretoken: getCsrfToken(),
    workspace: JSON.stringify({ ...payload, user: config.user }),
  });
  let response, text;
  try {
    const keepalive = String(body).length < MAX_KEEPALIVE_BYTES;
    response = await fetch(url, { method: "POST", body, keepalive, redirect: "manual", signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
    text = await response.text();
  } catch {
    throw new RequestError("The server cannot be reached.");
  }
  if (response.type === "opaqueredirect") throw new RequestError("You are signed out. Sign in again in another tab.");
  if (response.headers.get("Content-Type") === "application/json") {
    const result = JSON.parse(text);
    if (response.ok) return result;
    throw new RequestError(result.error, response.status === 422);
  }
  if ([403, 404].includes(response.status)) {
    throw new RequestError("The essay was deleted, or the account that is signed in may not grade it.");
  }
  const outage = new DOMParser().parseFromString(text, "text/html").querySelector("[data-outage]");
  throw new RequestError(outage?.textContent ?? `The server answered with status ${response.status}.`);
}
