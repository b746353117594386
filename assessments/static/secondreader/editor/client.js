// Requests from the editor to the server.

export const REQUEST_TIMEOUT_MS = 20000;
export const RETRY_DELAY_MS = 3000;
export const config = document.querySelector("meta[name=editor-config]").dataset;

// `kind` is "offline", "server", "signed-out", "other-user", "closed" or "rejected".
export class RequestError extends Error {
  constructor(kind, message = "") {
    super(message);
    this.kind = kind;
  }
}

// The server's error page names the cause of an outage, such as a full disk.
export function createServerError(html) {
  const cause = new DOMParser().parseFromString(html, "text/html").querySelector("[data-outage]");
  return new RequestError("server", cause?.textContent);
}

// Returns the form fields of a snapshot: { text, revision, versionVector }.
export function buildFields({ text, revision, versionVector }) {
  return {
    // Signing in again rotates the token, so the cookie takes precedence over the page.
    csrfmiddlewaretoken: document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? config.csrfToken,
    writer: config.writer,
    version_vector: Object.entries(versionVector).map((entry) => entry.join(":")).join(","),
    revision,
    text,
  };
}

// Resolves to the server's editor state for `snapshot`, or rejects with a RequestError.
export async function postSnapshot(url, snapshot) {
  const response = await sendRequest(url, { method: "POST", body: new URLSearchParams(buildFields(snapshot)) });
  if ([403, 404].includes(response.status)) {
    const { user } = await parseJson(await sendRequest(config.sessionUrl));
    if (String(user) !== config.writer) throw new RequestError("other-user");
    throw new RequestError(response.status === 404 ? "closed" : "server");
  }
  if (response.status >= 500) throw createServerError(await response.text().catch(() => ""));
  const body = await parseJson(response);
  if (response.status === 422) throw new RequestError("rejected", body.error);
  if (!body?.outcome) throw new RequestError("server");
  return body;
}

async function sendRequest(url, options) {
  let response;
  try {
    response = await fetch(url, { ...options, redirect: "manual", signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
  } catch {
    throw new RequestError("offline");
  }
  if (response.type === "opaqueredirect") throw new RequestError("signed-out");
  return response;
}

async function parseJson(response) {
  try {
    return await response.json();
  } catch {
    throw new RequestError("server");
  }
}
