// Draws each canvas that holds a Chart.js configuration. A data point may carry a `tip` for its
// tooltip and an `href` to follow, and a data set a `tone` in place of its own colours. The
// y axis's ticks may carry `names`, which replace their numbers.

// Each tone is a colour variable of theme.css.
const TONES = ["brand", "accent", "muted", "blue", "plum"];
const SHAPES = ["circle", "triangle", "rect", "rectRot", "star"];

Chart.defaults.font.family = getComputedStyle(document.documentElement).getPropertyValue("--bs-body-font-family");
Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.plugins.legend.position = "bottom";
Chart.defaults.plugins.legend.labels.usePointStyle = true;
Chart.defaults.plugins.tooltip.callbacks.afterLabel = (item) => item.raw?.tip;

// A canvas cannot resolve light-dark(), so the colour is computed on the element.
function resolveColour(canvas, tone, opacityPercent = 100) {
  canvas.style.color = `color-mix(in srgb, var(--${tone}) ${opacityPercent}%, transparent)`;
  return getComputedStyle(canvas).color;
}

function drawChart(canvas) {
  Chart.defaults.color = resolveColour(canvas, "muted");
  Chart.defaults.borderColor = resolveColour(canvas, "track");
  const config = JSON.parse(canvas.dataset.chart);
  config.data.datasets.forEach((dataset, index) => {
    const tone = dataset.tone ?? TONES[index % TONES.length];
    dataset.borderColor ??= resolveColour(canvas, tone);
    dataset.backgroundColor ??= resolveColour(canvas, tone, dataset.opacityPercent ?? 60);
    dataset.hoverBorderColor ??= dataset.borderColor;
    dataset.hoverBackgroundColor ??= dataset.backgroundColor;
    dataset.pointStyle ??= SHAPES[index % SHAPES.length];
  });
  const ticks = config.options?.scales?.y?.ticks;
  if (ticks?.names) ticks.callback = (value) => ticks.names[value];
  const getHref = ([hit]) => hit && config.data.datasets[hit.datasetIndex].data[hit.index]?.href;
  config.options = {
    onClick: (_, hits) => getHref(hits) && location.assign(getHref(hits)),
    onHover: (_, hits) => canvas.classList.toggle("leads-on", Boolean(getHref(hits))),
    ...config.options,
  };
  new Chart(canvas, config);
}

function drawCharts() {
  for (const canvas of document.querySelectorAll("canvas[data-chart]")) {
    if (!Chart.getChart(canvas)) drawChart(canvas);
  }
}

document.fonts.ready.then(drawCharts);
addEventListener("theme-changed", () => {
  for (const chart of Object.values(Chart.instances)) chart.destroy();
  drawCharts();
});
document.addEventListener("htmx:afterSettle", drawCharts);
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
  if (target instanceof HTMLCanvasElement) Chart.getChart(target)?.destroy();
});
