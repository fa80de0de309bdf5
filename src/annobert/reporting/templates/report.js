const questions = JSON.parse(document.getElementById("payload").textContent);
const options = { responsive: true, displayModeBar: false };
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
    Plotly.relayout(`chart-threshold${ending}`, { "shapes[0].x0": threshold, "shapes[0].x1": threshold });
  };
  slider.max = curve.thresholds.length - 1;
  slider.value = curve.start;
  slider.addEventListener("input", show);
  show();
}

questions.forEach(({ charts, curve }, number) => {
  const ending = number ? `-${number}` : "";
  for (const [name, chart] of Object.entries(charts)) {
    Plotly.newPlot(`chart-${name}${ending}`, chart.data, chart.layout, options);
  }
  if (curve) connectSlider(curve, ending);
});
