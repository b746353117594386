// Alt+letter activates the element whose aria-keyshortcuts names it.

document.addEventListener("keydown", (event) => {
  if (!event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || event.repeat) return;
  // On macOS, Option+letter types accented characters, which a comment may need.
  if (event.target instanceof HTMLTextAreaElement) return;
  const letter = /^[a-z]$/i.test(event.key) ? event.key : event.code.match(/^Key([A-Z])$/)?.[1];
  const target = letter && document.querySelector(`[aria-keyshortcuts="Alt+${letter}" i]`);
  if (!target) return;
  event.preventDefault();
  target.click();
});
