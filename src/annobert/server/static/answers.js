// Showing a reply from /explain.

import { byId, element } from "./common.js";

const percent = (share) => `${Math.round(100 * share)}%`;
const faint = (text) => element("span", { className: "faint" }, text);

function verdict(question, answer) {
  const shares = answer.probabilities;
  const isFlag = answer.label === question.positive;
  const label = element("span", { className: isFlag ? "flag" : "" }, answer.label);
  if (question.positive !== null) {
    const share = `${question.positive} ${percent(shares[question.positive])}`;
    return [label, faint(share), faint(`flags from ${percent(answer.threshold ?? 0.5)}`)];
  }
  const rating = answer.rating === undefined ? [] : [faint(`expected rating ${answer.rating.toFixed(1)}`)];
  return [label, ...rating, ...question.classes.map((name) => faint(`${name}: ${percent(shares[name])}`))];
}

function meaning(model, askedOthers) {
  return [
    model.predicts_votes
      ? "A percentage is the share of those asked who would give that label."
      : "A percentage is the chance that the label is the agreed one.",
    model.has_views ? "" : "This model answers alike for everyone.",
    askedOthers ? "One person and a group have thresholds of their own, so one percentage can give different labels." : "",
  ].join(" ");
}

/** `explain` is called with a question's name when the moderator chooses it. */
export function showAnswers(model, asked, answers, explain) {
  const names = [model.has_views ? "Everyone" : "The model", ...asked.map((who) => who.name)];
  const isSeveral = model.questions.length > 1;
  const title = ({ name }) => isSeveral
    ? element("button", { type: "button", onclick: () => explain(name) }, name)
    : name;
  byId("answers").replaceChildren(
    element("tr", {}, ...["Question", ...names].map((name) => element("th", { scope: "col" }, name))),
    ...model.questions.map((question, at) => element("tr", {},
      element("th", { scope: "row" }, title(question)),
      ...answers.map((own) => element("td", {}, ...verdict(question, own[at]))))),
  );
  byId("meaning").textContent = meaning(model, asked.length > 0)
    + (isSeveral ? " Choose a question to see its words." : "");
}

export function showWords({ question, label, parts }, isSeveral) {
  const least = Math.max(0.005, ...parts.map((part) => Math.abs(part.effect ?? 0) / 4));
  const piece = ({ text, effect }) => {
    if (effect === null) return element("span", { className: "outside" }, text);
    if (Math.abs(effect) < least) return text;
    const title = `${effect > 0 ? "+" : ""}${(100 * effect).toFixed(1)} points`;
    return element("mark", { className: effect > 0 ? "towards" : "away", title }, text);
  };
  byId("words-title").textContent = `The words that mattered${isSeveral ? ` for ${question}` : ""}`;
  byId("words").replaceChildren(...parts.map(piece));
  const isPassage = parts.some((part) => part.effect === null && part.text.trim());
  byId("words-key").textContent = (byId("words").querySelector("mark")
    ? `Bold words move the answer towards “${label}”, and italic ones away from it.`
    : "No one word moves the answer much.")
    + (isPassage ? " The grey text is outside the passage that decided." : "");
}
