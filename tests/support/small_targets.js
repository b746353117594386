// Returns a description of each visible control that is smaller than 44 px, as WCAG 2.2 criterion
// 2.5.5 defines it: a label extends its control, and a link or button within a line of text is exempt.
() => {
  const MIN_SIZE = 43.5;
  const isLargeEnough = (element) => {
    const { width, height } = element.getBoundingClientRect();
    return width >= MIN_SIZE && height >= MIN_SIZE;
  };
  const isInText = (element) =>
    getComputedStyle(element).display === "inline" &&
    element.parentElement.textContent.trim() !== element.textContent.trim();
  const coversContainer = (element) => getComputedStyle(element, "::after").position === "absolute";
  return [...document.querySelectorAll("a[href], button, input, select, summary")]
    .filter((element) => element.checkVisibility())
    .filter((element) => !element.closest(".visually-hidden, .visually-hidden-focusable, .swagger-ui"))
    .filter((element) => !isInText(element) && !coversContainer(element))
    .filter((element) => ![element, ...(element.labels ?? [])].some(isLargeEnough))
    .map((element) => `in ${element.parentElement.tagName}.${element.parentElement.className}: ${element.outerHTML.slice(0, 120)}`);
}
