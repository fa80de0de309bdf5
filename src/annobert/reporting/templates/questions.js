// Showing one question at a time. Its tables and charts are made when it is first shown.

const questions = JSON.parse(document.getElementById("payload").textContent);
const articles = [...document.querySelectorAll("article")];
const chooser = document.getElementById("chooser");
const endingOf = (number) => (number ? `-${number}` : "");
const made = new Set();

function showQuestion(number) {
  articles.forEach((article, at) => (article.hidden = at !== number));
  if (chooser) chooser.selectedIndex = number;
  if (made.has(number)) return refitCharts();
  made.add(number);
  articles[number].querySelectorAll(".listing").forEach(enhance);
  // Going from one question to the next is quicker if only the charts in view are drawn.
  drawCharts(questions[number], endingOf(number), questions.length > 1);
}

/** An address names a section, and so its question. The list of files belongs to them all. */
function followAddress() {
  const target = document.getElementById(location.hash.slice(1));
  const number = articles.indexOf(target?.closest("article"));
  showQuestion(number < 0 && target ? (chooser?.selectedIndex ?? 0) : Math.max(number, 0));
  target?.scrollIntoView();
}

// The same section stays in view, so that questions are easy to compare.
chooser?.addEventListener("change", () => {
  const [number, bar] = [chooser.selectedIndex, chooser.parentElement.getBoundingClientRect()];
  const sections = [...document.querySelectorAll("article:not([hidden]) section")];
  const inView = sections.find((one) => one.getBoundingClientRect().bottom > bar.bottom + 60);
  const same = document.getElementById(inView?.id.split("-")[0] + endingOf(number));
  const target = same ?? articles[number];
  history.pushState(null, "", `#${target.id}`);
  showQuestion(number);
  if (bar.top <= 0) target.scrollIntoView();
});
window.addEventListener("hashchange", followAddress);
followAddress();
