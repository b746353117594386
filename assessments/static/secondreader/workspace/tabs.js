// The tabs of the side panel, following the WAI-ARIA tabs pattern.

const tabs = [...document.querySelectorAll(".workspace [role=tab]")];

export function selectTab(index) {
  const selected = tabs.at(index % tabs.length);
  for (const tab of tabs) {
    tab.ariaSelected = String(tab === selected);
    tab.tabIndex = tab === selected ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== selected;
  }
  return selected;
}

export function selectNextTab() {
  const tab = selectTab(tabs.findIndex((candidate) => candidate.ariaSelected === "true") + 1);
  document.getElementById(tab.getAttribute("aria-controls")).focus();
}

tabs.forEach((tab, index) => {
  tab.addEventListener("click", () => selectTab(index));
  tab.addEventListener("keydown", (event) => {
    const offset = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!offset) return;
    event.preventDefault();
    selectTab(index + offset).focus();
  });
});
