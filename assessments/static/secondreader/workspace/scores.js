// The form's values: selection of levels by pointer and by typing, autosave, and the total.

import { pushUndo } from "./history.js";
import { announce, config, focusEssay, form } from "./page.js";
import { enqueueDraft, queue, syncEvents } from "./sync.js";
import { selectTab } from "./tabs.js";

const TYPEAHEAD_TIMEOUT_MS = 900;
const TYPING_DELAY_MS = 400;
const traits = [...form.querySelectorAll("[data-trait]")];
const scoreFieldNames = [...traits.map((trait) => trait.dataset.trait), "code"];
let activeIndex = 0;
// A typed prefix that a further key may extend, such as "1" of "12" or "b" of "b+".
let typeahead = "";
let typeaheadTimer;
let committedScores;

const getInputs = (name) => [...form.querySelectorAll(`[name="${name}"]`)];
const getLabel = (radio) => radio.closest("label").textContent.trim();
// Labels may have a typographic minus, and keyboards a decimal comma.
const normalizeLabel = (label) => label.toLowerCase().replaceAll("−", "-").replaceAll(",", ".");

function getValue(name) {
  return getInputs(name).find((input) => input.type !== "radio" || input.checked)?.value ?? "";
}

function getValues(names) {
  return Object.fromEntries(names.map((name) => [name, getValue(name)]));
}

function setValues(values) {
  for (const [name, value] of Object.entries(values)) {
    for (const input of getInputs(name)) {
      if (input.type === "radio") input.checked = input.value === value;
      else input.value = value;
    }
  }
  committedScores = getValues(scoreFieldNames);
  render();
}

function getChangedValues() {
  const entries = Object.entries(getValues(Object.keys(config.initial)));
  return Object.fromEntries(entries.filter(([name, value]) => value !== config.initial[name]));
}

function render() {
  form.classList.toggle("has-code", Boolean(getValue("code")));
  for (const band of form.querySelectorAll("[data-band]")) {
    const text = getValue(band.closest("[data-trait]").dataset.trait);
    const value = text ? parseFloat(normalizeLabel(text)) : NaN;
    band.ariaPressed = String(value >= Number(band.dataset.minimum) && value <= Number(band.dataset.maximum));
  }
}

// Records a finished change of scores or of the code as one undo step.
function commitScores(description) {
  const previous = committedScores;
  setValues({});
  if (scoreFieldNames.every((name) => previous[name] === committedScores[name])) return;
  const index = activeIndex;
  pushUndo(description, () => {
    setValues(previous);
    activateTrait(index);
    enqueueDraft(getChangedValues());
  });
  enqueueDraft(getChangedValues());
}

function commitTrait(trait) {
  form.elements.code.value = "";
  trait.classList.remove("is-missing");
  commitScores(`the score for ${trait.dataset.name}`);
}

function activateTrait(index, shouldScroll = true) {
  clearTimeout(typeaheadTimer);
  typeahead = "";
  activeIndex = Math.max(0, Math.min(index, traits.length - 1));
  traits.forEach((trait, traitIndex) => trait.classList.toggle("is-active", traitIndex === activeIndex));
  if (!shouldScroll) return;
  selectTab(0);
  traits[activeIndex].scrollIntoView({ block: "nearest" });
}

export function moveActiveTrait(offset) {
  activateTrait(activeIndex + offset);
  if (form.contains(document.activeElement)) focusEssay();
  announce(traits[activeIndex].dataset.name);
}

// Returns true if `key` selected a level of the active trait, or began a typed score.
export function handleScoreKey(key) {
  const trait = traits[activeIndex];
  const inputs = getInputs(trait.dataset.trait);
  if (inputs[0].type !== "radio") {
    if (!/^[\d-]$/.test(key)) return false;
    activateTrait(activeIndex);
    inputs[0].value = "";
    inputs[0].focus();
    // Unlike an assignment to `value`, this fires "input" now and "change" on blur.
    document.execCommand("insertText", false, key);
    return true;
  }
  const prefix = typeahead + normalizeLabel(key);
  const matches = inputs.filter((radio) => normalizeLabel(getLabel(radio)).startsWith(prefix));
  if (!matches.length) {
    if (!typeahead) return false;
    activateTrait(activeIndex + 1);
    return handleScoreKey(key);
  }
  const exact = matches.find((radio) => normalizeLabel(getLabel(radio)) === prefix);
  const selected = exact ?? (matches.length === 1 ? matches[0] : null);
  activateTrait(activeIndex);
  if (selected) {
    selected.checked = true;
    commitTrait(trait);
    announce(`${trait.dataset.name}: ${getLabel(selected)}`);
    if (form.contains(document.activeElement)) focusEssay();
  }
  // "3." matches only "3.5", and its "5" must not reach the next trait.
  if (matches.length === 1 && !prefix.endsWith(".")) {
    activateTrait(activeIndex + 1);
  } else {
    typeahead = prefix;
    typeaheadTimer = setTimeout(() => activateTrait(activeIndex + Number(Boolean(selected)), false), TYPEAHEAD_TIMEOUT_MS);
  }
  return true;
}

// Ends the entry of a typed score. Returns true if another trait follows.
export function finishTypedScore() {
  const hasNext = activeIndex < traits.length - 1;
  moveActiveTrait(1);
  return hasNext;
}

const findUnscoredIndex = () => traits.findIndex((trait) => !getValue(trait.dataset.trait).trim());

// Returns true if the form has a code or every score. Otherwise marks the first unscored trait.
export function validateScores() {
  const index = findUnscoredIndex();
  if (index < 0 || getValue("code") || config.allowsBlanks) return true;
  activateTrait(index);
  traits[index].classList.add("is-missing");
  announce(`Give a score for ${traits[index].dataset.name}.`);
  return false;
}

form.addEventListener("input", ({ target }) => {
  if (target.type === "radio" || !(target.name in config.initial)) return;
  render();
  enqueueDraft(getChangedValues(), TYPING_DELAY_MS);
});

form.addEventListener("change", ({ target }) => {
  const trait = target.closest("[data-trait]");
  if (trait) commitTrait(trait);
  else if (target.name === "code") commitScores("the code");
});

form.addEventListener("focusin", ({ target }) => {
  // A pointer activates on "click", so that the layout does not shift between press and release.
  const index = traits.indexOf(target.closest("[data-trait]"));
  if (index >= 0 && index !== activeIndex && target.matches(":focus-visible")) activateTrait(index);
});

form.addEventListener("click", ({ target, detail }) => {
  const trait = target.closest("[data-trait]");
  if (!trait) return;
  const index = traits.indexOf(trait);
  const level = index === activeIndex ? target.closest("div.level") : null;
  // A descriptor selects the middle score of its level, unless one of them is selected.
  if (level && target.type !== "radio" && !level.querySelector(":checked")) {
    const radios = level.querySelectorAll("input");
    radios[Math.floor(radios.length / 2)].checked = true;
  }
  const band = target.closest("[data-band]");
  if (band) {
    getInputs(trait.dataset.trait)[0].value = band.dataset.band;
    commitTrait(trait);
  }
  // Arrow keys in a radio group also fire "click", with `detail` 0.
  const isPointerChoice = (level !== null || target.type === "radio") && detail > 0;
  const unscoredIndex = isPointerChoice && index === activeIndex ? findUnscoredIndex() : -1;
  if (isPointerChoice) {
    activateTrait(index, false);
    commitTrait(trait);
    focusEssay();
  }
  activateTrait(unscoredIndex >= 0 ? unscoredIndex : index);
});

function replaceDraft(values) {
  setValues({ ...config.initial, ...values });
  enqueueDraft(getChangedValues());
}

document.getElementById("discard-draft")?.addEventListener("click", ({ target }) => {
  const discarded = getChangedValues();
  replaceDraft({});
  pushUndo("discarding the changes", () => replaceDraft(discarded));
  target.closest(".alert").remove();
  focusEssay();
});
syncEvents.addEventListener("draft-replaced", ({ detail }) => replaceDraft(detail));
syncEvents.addEventListener("total", ({ detail }) => {
  document.getElementById("total-label").textContent = detail.label;
  document.getElementById("total-note").textContent = detail.note;
});

if (queue.values) replaceDraft(queue.values);
else setValues({});
activateTrait(Math.max(0, findUnscoredIndex()), false);
