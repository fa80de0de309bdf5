// Drawing the charts, in the page's own colours, and the threshold's slider.

const questions = JSON.parse(document.getElementById("payload").textContent);
const options = { responsive: true, displayModeBar: false };
const ink = () => getComputedStyle(document.body).color;
const percent = (share) => (share === null ? "undefined" : `${Math.round(share * 100)}%`);

function connectSlider(curve, ending) {
  const slider = document.getElementById(`threshold${ending}`);
  const show = () => {
    const at = slider.valueAsNumber;
    const threshold = curve.thresholds[at];
    document.getElementById(`at-threshold${ending}`).textContent =
      `At ${threshold.toFixed(2)}: ${curve.caught[at]} caught, ${curve.missed[at]} missed, ` +
      `${curve.alarms[at]} flagged wrongly. Recall is ${percent(curve.recall[at])} and ` +
      `precision is ${percent(curve.precision[at])}.`;
    slider.setAttribute("aria-valuetext", threshold.toFixed(2));
    Plotly.relayout(`chart-threshold${ending}`, { "shapes[0].x0": threshold, "shapes[0].x1": threshold });
  };
  slider.max = curve.thresholds.length - 1;
  slider.value = curve.start;
  slider.addEventListener("input", show);
  // Going back to the page can restore the slider's place after this script has run.
  window.addEventListener("pageshow", () => setTimeout(show));
  show();
}

questions.forEach(({ charts, curve }, number) => {
  const ending = number ? `-${number}` : "";
  for (const [name, chart] of Object.entries(charts)) {
    chart.layout.font.color = ink();
    Plotly.newPlot(`chart-${name}${ending}`, chart.data, chart.layout, options);
  }
  if (curve) connectSlider(curve, ending);
});

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const chart of document.querySelectorAll(".chart")) Plotly.relayout(chart, { "font.color": ink() });
});
