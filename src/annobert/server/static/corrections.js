// Deciding on a comment that was checked. Each decision stays listed, with what became of it.

import { subjectOf } from "./answers.js";
import { button, byId, div, element, newId, span } from "./dom.js";
import { call } from "./server.js";

const NAME = "annobert moderator's name";
const SAID = { storing: "Storing…", stored: "Stored", undoing: "Taking back…", undone: "Taken back" };

// Each has what was sent, its row in the list, and a state of SAID or "failed".
const sent = [];
let offered = [];
// Requests go one after another, so that an undo never overtakes its decision.
let turn = Promise.resolve();

const standing = ({ text, context, question }) => sent.findLast(({ decision, isWanted }) =>
  isWanted && decision.text === text && decision.context === context && decision.question === question);

function show(entry, state, error) {
  entry.state = state;
  const isFailed = state === "failed";
  entry.status.textContent = isFailed ? `Not ${entry.isWanted ? "stored" : "taken back"}. ${error.message}` : SAID[state];
  entry.status.className = isFailed ? "problem" : "faint";
  entry.button.textContent = isFailed ? "Try again" : "Undo";
  entry.button.hidden = !isFailed && !entry.isWanted;
  if (isFailed) entry.status.scrollIntoView({ block: "nearest" });
  showChosen();
}

function showChosen() {
  for (const [made, decision] of offered) {
    const entry = standing(decision);
    made.ariaPressed = entry?.decision.label === decision.label && entry.state !== "failed";
  }
}

function bringAbout(entry, isWanted) {
  entry.isWanted = isWanted;
  show(entry, isWanted ? "storing" : "undoing");
  const request = () => isWanted ? call("feedback", entry.decision) : call("feedback/undo", { id: entry.decision.id });
  const settle = (state) => (error) => entry.isWanted === isWanted && show(entry, state, error);
  turn = turn.then(request).then(settle(isWanted ? "stored" : "undone"), settle("failed"));
}

function choose(decision, title) {
  const earlier = standing(decision);
  if (earlier?.decision.label === decision.label) {
    if (earlier.state === "failed") bringAbout(earlier, true);
    return;
  }
  if (earlier) bringAbout(earlier, false);
  const annotator = byId("moderator").value.trim() || undefined;
  const entry = { decision: { ...decision, annotator, id: newId() }, status: span("") };
  const onclick = () => bringAbout(entry, entry.state === "failed" && entry.isWanted);
  entry.button = button({ className: "quiet", onclick });
  sent.push(entry);
  const text = element("span", { className: "quoted", dir: "auto" }, decision.text.slice(0, 200));
  byId("sent").prepend(element("li", {}, element("b", {}, title), text, entry.status, entry.button));
  byId("sent-row").hidden = false;
  bringAbout(entry, true);
}

/** Keep and Remove train the team's own question. The question that is shown is corrected apart. */
export function offerCorrections(model, comment, question) {
  offered = [];
  const group = (legend, choices) => element("fieldset", {}, element("legend", {}, legend),
    div("row", ...choices.map(({ title, label, named, className = "" }) => {
      const decision = { ...comment, label, question: named };
      const made = button({ className, onclick: () => choose(decision, named ? `${subjectOf(question)}: ${title}` : title) }, title);
      offered.push([made, decision]);
      return made;
    })));
  const isOnly = model.questions.length === 1;
  const isYesOrNo = question.positive !== null;
  const decisions = [{ title: "Keep", label: false, className: "keep" }, { title: "Remove", label: true, className: "remove" }];
  const labels = isYesOrNo
    ? [{ title: "No", label: false }, { title: "Yes", label: true }]
    : question.classes.map((label) => ({ title: label, label }));
  byId("choices").replaceChildren(...[
    (!isOnly || isYesOrNo) && group("Your decision", decisions),
    (!isOnly || !isYesOrNo) && group(`Correct “${subjectOf(question)}”`, labels.map((one) => ({ ...one, named: question.name }))),
  ].filter(Boolean));
  byId("correct").hidden = !model.takes_feedback;
  byId("moderator-row").hidden = model.moderator !== null;
  showChosen();
}

byId("moderator").value = localStorage.getItem(NAME) ?? "";
byId("moderator").oninput = () => localStorage.setItem(NAME, byId("moderator").value);
addEventListener("beforeunload", (event) => {
  if (sent.some(({ state }) => !["stored", "undone"].includes(state))) event.preventDefault();
});
