// The moderator's page: ask about a comment, and correct the answer.

import { showAnswers, showWords } from "./answers.js";
import { asked, offer } from "./chooser.js";
import { byId, call, element } from "./common.js";

let model = null;
// Goes up with each change or request, so that a reply to an earlier one is dropped.
let latest = 0;

function clear() {
  byId("result").hidden = true;
  byId("ask").ariaBusy = "false";
  for (const id of ["status", "problem", "key-problem", "stored"]) byId(id).textContent = "";
  return ++latest;
}

function report(error) {
  const isKey = error.status === 401;
  if (isKey) byId("key-row").hidden = false;
  byId(isKey ? "key-problem" : "problem").textContent =
    isKey && !byId("key").value ? "This server needs its API key." : error.message;
}

async function describeModel() {
  model = await call("model");
  byId("context-row").hidden = !model.uses_context;
  offer(model, () => byId("text").value.trim() && check());
}

async function check(question) {
  const own = clear();
  const text = byId("text").value;
  if (!text.trim()) {
    byId("problem").textContent = "Type or paste a comment first.";
    byId("text").focus();
    return;
  }
  byId("status").textContent = "Checking…";
  byId("ask").ariaBusy = "true";
  try {
    // The key may be new, and so may the model.
    await describeModel();
    const others = asked();
    const context = model.uses_context ? byId("context").value : undefined;
    const known = model.questions.find(({ name }) => name === question)?.name;
    const reply = await call("explain", { text, context, question: known, ask: others.map(({ who }) => who) });
    if (own !== latest) return;
    if (reply.version !== model.version) return await check();
    clear();
    byId("caution").textContent = reply.caution ?? "";
    showAnswers(model, others, reply.answers, check);
    showWords(reply.words, model.questions.length > 1);
    offerCorrection({ text, context, question: reply.words.question });
    byId("result").hidden = false;
  } catch (error) {
    if (own !== latest) return;
    clear();
    report(error);
  }
}

function offerCorrection(decision) {
  const { classes } = model.questions.find(({ name }) => name === decision.question);
  const store = async (label) => {
    const own = latest;
    const annotator = byId("moderator").value.trim() || undefined;
    byId("stored").textContent = "Storing…";
    const said = await call("feedback", { ...decision, label, annotator }).then(
      () => `Stored as “${label}”. The model learns it when it is next trained.`,
      (error) => `Not stored. ${error.message}`,
    );
    if (own === latest) byId("stored").textContent = said;
  };
  byId("correct").hidden = !model.takes_feedback;
  byId("correct-title").textContent = `Correct it${model.questions.length > 1 ? `: ${decision.question}` : ""}`;
  byId("labels").replaceChildren(
    ...classes.map((label) => element("button", { type: "button", onclick: () => store(label) }, label)),
  );
}

byId("ask").onsubmit = (event) => {
  event.preventDefault();
  check();
};
byId("text").oninput = byId("context").oninput = clear;
byId("text").onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) ? check() : true;
byId("key").onchange = () => {
  byId("key-problem").textContent = "";
  describeModel().catch(report);
};
describeModel().catch(report);
