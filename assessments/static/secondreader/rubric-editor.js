// The grid editor: arrow keys between descriptors, pasted tables, and focus after an action.

const form = document.getElementById("rubric").closest("form");
const DESCRIPTOR = ".level-cell textarea";
let hasUnsavedChanges = "unsaved" in form.dataset;

function getDescriptorGrid() {
  return [...form.querySelectorAll(".trait")].map((row) => [...row.querySelectorAll(DESCRIPTOR)]);
}

function findCell(grid, textarea) {
  const rowIndex = grid.findIndex((row) => row.includes(textarea));
  return [rowIndex, grid[rowIndex].indexOf(textarea)];
}

// An arrow key leaves a descriptor only once the caret has reached that end of its text.
form.addEventListener("keydown", (event) => {
  const { target, key } = event;
  const offset = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[key];
  const hasModifier = event.shiftKey || event.ctrlKey || event.altKey || event.metaKey;
  if (!offset || hasModifier || event.isComposing || !target.matches(DESCRIPTOR)) return;
  const isForward = offset[0] + offset[1] > 0;
  const edge = isForward ? target.value.length : 0;
  if (target.selectionStart !== edge || target.selectionEnd !== edge) return;
  const grid = getDescriptorGrid();
  const [rowIndex, columnIndex] = findCell(grid, target);
  const row = grid[rowIndex + offset[0]] ?? [];
  const next = offset[0] ? (row[columnIndex] ?? row.at(-1)) : row[columnIndex + offset[1]];
  if (!next) return;
  event.preventDefault();
  next.focus();
  const caret = isForward ? next.value.length : 0;
  next.setSelectionRange(caret, caret);
});

// Return the cells of the largest table on the clipboard. In a word processor's plain text, the
// paragraphs of a cell cannot be told from rows.
function readClipboardTable(clipboardData) {
  const page = new DOMParser().parseFromString(clipboardData.getData("text/html"), "text/html");
  for (const element of page.querySelectorAll("style, script")) element.remove();
  const [table] = [...page.querySelectorAll("table")].sort((a, b) => b.rows.length - a.rows.length);
  const rows = [...(table?.rows ?? [])].map(() => []);
  rows.forEach((row, rowIndex) => {
    let column = 0;
    for (const cell of table.rows[rowIndex].cells) {
      while (row[column] !== undefined) column++;
      for (const spannedRow of rows.slice(rowIndex, rowIndex + cell.rowSpan)) {
        for (let index = 0; index < cell.colSpan; index++) spannedRow[column + index] = "";
      }
      row[column] = getCellText(cell);
    }
  });
  return rows.map((row) => Array.from(row, (text) => text ?? ""));
}

function getCellText(cell) {
  for (const element of cell.querySelectorAll("p, li, div, br")) element.after("\u2029");
  const lines = cell.textContent.split("\u2029").map((line) => line.replace(/\s+/g, " ").trim());
  return lines.filter(Boolean).join("\n");
}

form.addEventListener("paste", (event) => {
  const { target } = event;
  if (!target.matches(`#table-text, ${DESCRIPTOR}`)) return;
  const rows = readClipboardTable(event.clipboardData);
  if (rows.flat().length < 2) return;
  if (target.id === "table-text") {
    const quoteCell = (text) => `"${text.replaceAll('"', '""')}"`;
    target.value = rows.map((row) => row.map(quoteCell).join("\t")).join("\n");
    document.getElementById("grid-import").click();
  } else {
    // A block of cells fills the descriptors from here, if it fits and overwrites none.
    const grid = getDescriptorGrid();
    const [rowIndex, columnIndex] = findCell(grid, target);
    const pairs = rows.flatMap((row, i) => row.map((text, j) => [grid[rowIndex + i]?.[columnIndex + j], text]));
    if (!pairs.every(([cell]) => cell?.value === "")) return;
    for (const [cell, text] of pairs) cell.value = text;
  }
  hasUnsavedChanges = true;
  event.preventDefault();
});

// A changed scale replaces that trait's cells. Keep what was typed in them during the request.
let hasTypedInLevels = false;
form.addEventListener("htmx:beforeRequest", () => (hasTypedInLevels = false));
form.addEventListener("htmx:beforeSwap", (event) => {
  if (hasTypedInLevels && event.target.matches(".level-grid")) event.detail.shouldSwap = false;
});

form.addEventListener("htmx:afterSwap", ({ target }) => {
  hasUnsavedChanges = true;
  if (target.id !== "rubric") return;
  document.getElementById(target.dataset.focus)?.focus();
  const title = form.querySelector("[data-rubric-details] [name=title]");
  if (title && !title.value) title.value = target.dataset.tableTitle;
});

form.addEventListener("input", ({ target }) => {
  hasUnsavedChanges ||= Boolean(target.closest("#rubric"));
  hasTypedInLevels ||= Boolean(target.closest(".level-cell"));
});
form.addEventListener("submit", () => (hasUnsavedChanges = false));
form.addEventListener("click", ({ target }) => (hasUnsavedChanges &&= !target.closest("[data-discard]")));
addEventListener("signed-out", () => (hasUnsavedChanges = false));
addEventListener("beforeunload", (event) => {
  if (hasUnsavedChanges) event.preventDefault();
});
