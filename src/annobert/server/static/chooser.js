// Choosing groups and annotators to ask, from a list that may have thousands.

import { byId, element } from "./common.js";

const MOST_ASKED = 30;
const MOST_OFFERED = 12;
const GROUPS_AT_FIRST = 4;
const byNumber = new Intl.Collator(undefined, { numeric: true }).compare;

let choices = [];
let chosen = new Set();

export const asked = () => choices.filter((choice) => chosen.has(choice.name));

export function offer(model, onChange) {
  const groups = Object.keys(model.groups).sort(byNumber)
    .map((group) => ({ name: `${group} (group)`, who: { group } }));
  const people = [...model.annotators].sort(byNumber)
    .map((annotator) => ({ name: annotator, who: { annotator } }));
  if (!choices.length) chosen = new Set(groups.slice(0, GROUPS_AT_FIRST).map((choice) => choice.name));
  choices = model.has_views ? [...groups, ...people] : [];
  byId("who-row").hidden = !choices.length;
  byId("search").oninput = () => show(onChange);
  show(onChange);
}

function show(onChange) {
  const wanted = byId("search").value.trim().toLowerCase();
  const found = choices.filter(({ name }) => !chosen.has(name) && name.toLowerCase().includes(wanted));
  const chip = ({ name }) => {
    const isChosen = chosen.has(name);
    const button = element("button", { type: "button", disabled: !isChosen && chosen.size >= MOST_ASKED }, name);
    button.setAttribute("aria-pressed", isChosen);
    button.onclick = () => {
      chosen[isChosen ? "delete" : "add"](name);
      show(onChange);
      [...byId("who").children].find((one) => one.textContent === name)?.focus();
      onChange();
    };
    return button;
  };
  byId("who").replaceChildren(...[...asked(), ...found.slice(0, MOST_OFFERED)].map(chip));
  const hidden = found.length - MOST_OFFERED;
  byId("more").textContent = hidden > 0 ? `And ${hidden} more. Type to find one.` : "";
}
