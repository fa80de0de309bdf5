// Checking one comment: its scores, and the words that mattered.

import { showAnswers, subjectOf } from "./answers.js";
import { asked, offer } from "./chooser.js";
import { offerCorrections } from "./corrections.js";
import { byId } from "./dom.js";
import { call, showSignedIn } from "./server.js";
import { bringIntoView, showWords } from "./words.js";

// The question that the moderator chose to have explained.
let chosen;
// Goes up with each change or request, so that a reply to an earlier one is dropped.
let latest = 0;

function say(status, problem = "") {
  byId("status").textContent = status;
  byId("problem").textContent = problem;
  byId("result").ariaBusy = Boolean(status);
}

function clear(problem) {
  byId("result").hidden = true;
  say("", problem);
  latest++;
}

async function describeModel() {
  const model = await call("model");
  showSignedIn(model.moderator);
  byId("context-row").hidden = !model.uses_context;
  offer(model, () => byId("text").value.trim() && check());
  return model;
}

/** A result for the same comment stays until the next has come, so that the page does not jump. */
async function check() {
  const own = ++latest;
  const text = byId("text").value;
  if (!text.trim()) {
    clear("Type or paste a comment first.");
    byId("text").focus();
    return;
  }
  say("Checking…");
  try {
    const model = await describeModel();
    const others = asked();
    const context = model.uses_context ? byId("context").value : undefined;
    const question = model.questions.find(({ name }) => name === chosen)?.name;
    const reply = await call("explain", { text, context, question, ask: others.map(({ who }) => who) });
    if (own !== latest) return;
    if (reply.version !== model.version) return await check();
    show(model, others, reply, { text, context });
  } catch (error) {
    if (own === latest) clear(error.message);
  }
}

function show(model, others, reply, comment) {
  const question = model.questions.find(({ name }) => name === reply.words.question);
  const subject = question.positive === null ? `“${reply.words.label}”` : subjectOf(question).toLowerCase();
  say("");
  byId("result").hidden = false;
  byId("caution").textContent = reply.caution ?? "";
  byId("words-title").textContent = `The words that mattered for ${subject}`;
  showAnswers(model, others, reply, (name) => {
    chosen = name;
    check();
  });
  bringIntoView(byId("passage"), showWords(byId("words"), byId("mattered"), reply.words.parts, subject));
  offerCorrections(model, comment, question);
}

byId("ask").onsubmit = (event) => {
  event.preventDefault();
  check();
};
byId("text").oninput = byId("context").oninput = () => {
  chosen = undefined;
  clear();
};
byId("text").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) check();
};
describeModel().catch((error) => clear(error.message));
