// The server's configuration, and the elements that several modules use.

export const config = JSON.parse(document.getElementById("workspace-config").textContent);
export const form = document.getElementById("grading");
export const essayPane = document.getElementById("essay-pane");

export function createElement(tagName, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

// Screen readers announce `message`.
export function announce(message) {
  document.getElementById("announcer").textContent = message;
}

// With the focus on the essay, the arrow keys scroll it and every shortcut applies.
export function focusEssay() {
  essayPane.focus({ preventScroll: true });
}

// Shows `message` until the user dismisses it.
export function showNotice(message) {
  const button = createElement("button", { type: "button", className: "btn btn-light btn-sm" }, "Dismiss");
  const notice = createElement("div", { className: "alert alert-warning", role: "alert" }, createElement("span", {}, message), button);
  button.addEventListener("click", () => notice.remove());
  document.getElementById("notices").append(notice);
}
