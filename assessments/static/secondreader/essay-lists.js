// Row selection in the essay table. It is kept by checkbox id, so that it survives polling.

const listForm = document.getElementById("essay-list");
const selectedIds = new Set();
let lastClickedId = null;

const getCheckboxes = () => [...listForm.querySelectorAll('[name="row"]')];

function renderSelection() {
  const checkboxes = getCheckboxes();
  for (const checkbox of checkboxes) checkbox.checked = selectedIds.has(checkbox.id);
  const count = checkboxes.filter((checkbox) => checkbox.checked).length;
  Object.assign(document.getElementById("select-all"), {
    checked: count > 0 && count === checkboxes.length,
    indeterminate: count > 0 && count < checkboxes.length,
  });
  const status = document.getElementById("selected-count");
  if (status.textContent !== `${count} selected`) status.textContent = `${count} selected`;
}

/** Return the checkboxes that a click on `target` sets. Shift extends it from the last click. */
function getAffectedCheckboxes(target, isExtending) {
  const checkboxes = getCheckboxes();
  if (target.id === "select-all") return checkboxes;
  const start = isExtending ? checkboxes.findIndex(({ id }) => id === lastClickedId) : -1;
  const end = checkboxes.indexOf(target);
  return start < 0 ? [target] : checkboxes.slice(Math.min(start, end), Math.max(start, end) + 1);
}

if (listForm) {
  listForm.addEventListener("click", ({ target, shiftKey }) => {
    if (target.type !== "checkbox") return;
    for (const { id } of getAffectedCheckboxes(target, shiftKey)) {
      if (target.checked) selectedIds.add(id);
      else selectedIds.delete(id);
    }
    lastClickedId = target.id;
    renderSelection();
  });
  // A download does not leave the page, so it must not block the next action as a double click.
  listForm.addEventListener("submit", ({ submitter }) => {
    if (submitter?.value === "download") setTimeout(() => (listForm.ariaBusy = null));
  });
  document.addEventListener("htmx:afterSwap", renderSelection);
  for (const checkbox of getCheckboxes()) if (checkbox.checked) selectedIds.add(checkbox.id);
  renderSelection();
}
