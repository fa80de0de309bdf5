// Drawing the charts, in the page's own colours, with their name tags and the threshold's slider.

const DOT_RADIUS = 9;
const TAG_FONT = { family: "system-ui, sans-serif", size: 11 };
const ink = () => getComputedStyle(document.body).color;
const tagsOf = new Map();
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `${TAG_FONT.size}px ${TAG_FONT.family}`;

/** Each tag goes to the nearest place that is clear of dots and tags, with a line to its dot. */
function placeTags(chart) {
  const { xaxis, yaxis } = chart._fullLayout;
  const tags = tagsOf.get(chart);
  const dots = tags.map(({ x, y }) => ({ x: xaxis.l2p(x), y: yaxis.l2p(y), wide: DOT_RADIUS, high: DOT_RADIUS }));
  const taken = [...dots];
  const isClear = (box) =>
    box.x >= box.wide && box.x + box.wide <= xaxis._length && box.y >= box.high && box.y + box.high <= yaxis._length &&
    taken.every((one) => Math.abs(box.x - one.x) >= box.wide + one.wide || Math.abs(box.y - one.y) >= box.high + one.high);
  const annotations = tags.flatMap((tag, at) => {
    const size = { wide: ruler.measureText(tag.text).width / 2 + 4, high: 9 };
    for (let reach = 20; reach < 160; reach += 12) {
      for (let angle = 0; angle < 2 * Math.PI; angle += Math.PI / 8) {
        const [ax, ay] = [reach * Math.sin(angle), -reach * Math.cos(angle)];
        const box = { x: dots[at].x + ax, y: dots[at].y + ay, ...size };
        if (!isClear(box)) continue;
        taken.push(box);
        return { ...tag, ax, ay, arrowhead: 0, arrowwidth: 0.7, arrowcolor: "#888", font: TAG_FONT };
      }
    }
    return [];
  });
  if (tags.length) Plotly.relayout(chart, { annotations });
}

function connectSlider(curve, ending) {
  const slider = document.getElementById(`threshold${ending}`);
  const show = () => {
    const at = slider.valueAsNumber;
    const threshold = curve.thresholds[at];
    document.getElementById(`at-threshold${ending}`).textContent = curve.said[at];
    slider.setAttribute("aria-valuetext", curve.labels[at]);
    Plotly.relayout(`chart-threshold${ending}`, { "shapes[0].x0": threshold, "shapes[0].x1": threshold });
  };
  slider.max = curve.thresholds.length - 1;
  slider.value = curve.start;
  slider.addEventListener("input", show);
  // Going back to the page can restore the slider's place after this script has run.
  window.addEventListener("pageshow", () => setTimeout(show));
  show();
}

const waiting = new Map();
const watcher = new IntersectionObserver(
  (entries) => entries.filter((one) => one.isIntersecting).forEach((one) => draw(one.target.firstElementChild)),
  { rootMargin: "300px" },
);

function draw(chart) {
  waiting.get(chart)?.();
  waiting.delete(chart);
}

/** With `whenNear`, each chart waits until it is about to come into view, or to be printed. */
function drawCharts({ charts, curve }, ending, whenNear) {
  for (const [name, { data, layout, tags = [], least_width: least = 0 }] of Object.entries(charts)) {
    const chart = document.getElementById(`chart-${name}${ending}`);
    Object.assign(chart.style, { minWidth: `${least}px`, height: `${layout.height}px` });
    waiting.set(chart, () => {
      layout.font.color = ink();
      tagsOf.set(chart, tags);
      Plotly.newPlot(chart, data, layout, { displayModeBar: false }).then(placeTags);
      if (name === "threshold") connectSlider(curve, ending);
    });
    if (whenNear) watcher.observe(chart.parentElement);
    else draw(chart);
  }
}

/** The window's width or its colours may have changed since the charts in view were drawn. */
function refitCharts() {
  for (const chart of tagsOf.keys()) {
    const { width } = chart._fullLayout;
    if (!chart.clientWidth || (Math.abs(width - chart.clientWidth) < 2 && chart.layout.font.color === ink())) continue;
    Plotly.relayout(chart, { width: chart.clientWidth, "font.color": ink(), annotations: [] }).then(placeTags);
  }
}

window.addEventListener("beforeprint", () => [...waiting.keys()].filter((chart) => chart.clientWidth).forEach(draw));
window.addEventListener("resize", refitCharts);
for (const query of ["(prefers-color-scheme: dark)", "print"]) matchMedia(query).addEventListener("change", refitCharts);
