// Site-wide behaviours, which a page enables with data attributes.

document.addEventListener("submit", (event) => {
  const form = event.target;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (question && !confirm(question)) return event.preventDefault();
  // Prevent a double click from submitting a form twice.
  const method = event.submitter?.formMethod || form.method;
  if (method !== "post" || event.defaultPrevented) return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), Number(form.dataset.submitTimeout ?? 4) * 1000);
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-print]")) print();
});

for (const select of document.querySelectorAll("[data-local-zone]")) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if ([...select.options].some((option) => option.value === zone)) select.value = zone;
}

// On sign-out, clear sessionStorage in every tab, because computers may be shared.
const accountChannel = new BroadcastChannel("account");
accountChannel.onmessage = () => {
  sessionStorage.clear();
  dispatchEvent(new Event("signed-out"));
  location.replace("/login/");
};
addEventListener("submit", (event) => {
  if (!event.target.matches("[data-sign-out]") || event.defaultPrevented) return;
  sessionStorage.clear();
  accountChannel.postMessage("signed out");
});

// htmx discards an error response, so the cause of an outage is shown above the page's content.
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  const previousNotice = document.getElementById("outage-notice");
  const errorPage = detail.xhr.status >= 500 ? detail.xhr.responseText : "";
  const cause = new DOMParser().parseFromString(errorPage, "text/html").querySelector("[data-outage]");
  if (!cause) {
    // A poll only reads, so its success does not show that the outage is over.
    if (detail.successful && detail.requestConfig.verb !== "get") previousNotice?.remove();
    return;
  }
  if (previousNotice?.textContent === cause.textContent) return;
  previousNotice?.remove();
  const notice = Object.assign(document.createElement("div"), {
    id: "outage-notice",
    className: "alert alert-danger sticky-top",
    role: "alert",
    textContent: cause.textContent,
  });
  document.getElementById("main").prepend(notice);
});
