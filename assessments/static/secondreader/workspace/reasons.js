// Marks the sentences of the visible explanation in the essay.

import { highlightSpans } from "./text.js";

function markSentences() {
  for (const kind of ["raised", "lowered", "added_least"]) {
    const buttons = [...document.querySelectorAll(`.explanation[open] .${kind} [data-span]`)];
    const spans = buttons.filter((button) => button.checkVisibility()).map((button) => button.dataset.span.split(",").map(Number));
    highlightSpans(kind, spans.map(([start, end]) => ({ start, end })), 2);
  }
}

// An explanation changes size when it is opened or closed, and when its tab is shown or hidden.
const observer = new ResizeObserver(markSentences);
for (const explanation of document.querySelectorAll(".explanation")) observer.observe(explanation);
