// Showing the answers in a reply from /explain.

import { bar } from "./bars.js";
import { button, byId, div, element, percent, span, titled } from "./dom.js";

const className = (label) => Number.isNaN(Number(label)) ? label : `Class ${label}`;

/** What the question's bar measures. A model's only question is often just called "label". */
export function subjectOf({ name, positive }) {
  if (positive === null) return name === "label" ? "Label" : titled(name);
  if (name === "label") return titled(positive === "yes" ? "flagged" : className(positive));
  return ["yes", "true", "1"].includes(positive.toLowerCase()) ? titled(name) : `${titled(name)}: ${positive}`;
}

function yesOrNo(model, question, name, answer) {
  const raised = question.name === model.served_as["self-harm"] ? "distress" : "harm";
  const tone = answer.label === question.positive ? raised : undefined;
  return bar(name, { value: answer.probabilities[question.positive], threshold: answer.threshold ?? 0.5, tone });
}

function whyNotLikeliest({ label, probabilities, threshold }) {
  const [likeliest] = Object.entries(probabilities).reduce((best, one) => one[1] > best[1] ? one : best);
  if (likeliest === label) return "";
  const rule = threshold === null
    ? "the model gives rarer classes extra weight, so as not to miss them"
    : `one class is chosen exactly when it reaches ${percent(threshold)}`;
  return `The label is “${label}” although “${likeliest}” is likelier: ${rule}.`;
}

function severalClasses(question, name, { label: chosen, probabilities, rating }) {
  return div("classes",
    element("p", {}, element("b", {}, name), rating !== undefined && span("faint", `Expected rating ${rating.toFixed(1)}`)),
    ...question.classes.map((label) =>
      bar(className(label), { value: probabilities[label], tone: label === chosen ? "aside" : undefined })));
}

function meaning(model, askedOthers) {
  return [
    model.predicts_votes
      ? "A percentage is the share of those asked who would give that label."
      : "A percentage is the chance that the label is the agreed one.",
    model.questions.some(({ positive }) => positive !== null) && "A tick marks each threshold.",
    model.questions.some(({ positive }) => positive === null) && "The class in bold is the label.",
    askedOthers && "One person and a group have thresholds of their own.",
    !model.has_views && "This model answers alike for everyone.",
    model.questions.length > 1 && "Choose a question to see its words.",
  ].filter(Boolean).join(" ");
}

/** `choose` is called with a question's name. Its button keeps the focus when it is made again. */
export function showAnswers(model, asked, { answers, words }, choose) {
  const focused = byId("answers").contains(document.activeElement) && document.activeElement.value;
  const people = ["Everyone", ...asked.map(({ name }) => name)];
  const rows = model.questions.map((question, at) => {
    const title = model.questions.length === 1 ? subjectOf(question) : button({
      className: "plain", value: question.name, title: question.wording ?? "",
      ariaPressed: question.name === words.question, onclick: () => choose(question.name),
    }, subjectOf(question));
    const answer = (name, own) => question.positive === null
      ? severalClasses(question, name, own[at])
      : yesOrNo(model, question, name, own[at]);
    const notes = new Set(question.positive === null ? answers.map((own) => whyNotLikeliest(own[at])) : []);
    const shown = asked.length
      ? [element("h3", {}, title), div("sides", ...answers.map((own, who) => answer(people[who], own)))]
      : [answer(title, answers[0])];
    return div("question", ...shown, ...[...notes].map((note) => element("p", { className: "faint small" }, note)));
  });
  byId("result").classList.toggle("compared", asked.length > 0);
  byId("answers").replaceChildren(...rows);
  byId("meaning").textContent = meaning(model, asked.length > 0);
  [...byId("answers").querySelectorAll("button")].find((one) => one.value === focused)?.focus({ preventScroll: true });
}
