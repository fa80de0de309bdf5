// Choosing groups and annotators to ask, from a list that may have thousands.

import { button, byId, number } from "./dom.js";

const MOST_ASKED = 30;
const MOST_OFFERED = 12;
const GROUPS_AT_FIRST = 2;
const byNumber = new Intl.Collator(undefined, { numeric: true }).compare;

let choices = [];
let chosen = new Set();

export const asked = () => choices.filter((choice) => chosen.has(choice.name));

export function offer(model, onChange) {
  const groups = Object.keys(model.groups).sort(byNumber)
    .map((group) => ({ name: `${group} (group)`, who: { group } }));
  const people = model.annotators.toSorted(byNumber).map((annotator) => ({ name: annotator, who: { annotator } }));
  const offered = model.has_views ? [...groups, ...people] : [];
  if (JSON.stringify(offered) === JSON.stringify(choices)) return;
  if (!choices.length) chosen = new Set(groups.slice(0, GROUPS_AT_FIRST).map((choice) => choice.name));
  choices = offered;
  byId("who-row").hidden = !choices.length;
  byId("search").oninput = () => show(onChange);
  show(onChange);
}

/** A chip changes where it stands, so that it keeps its place and the focus. */
function show(onChange) {
  const wanted = byId("search").value.trim().toLowerCase();
  const found = choices.filter(({ name }) => !chosen.has(name) && name.toLowerCase().includes(wanted));
  const chip = ({ name }) => {
    const made = button({ ariaPressed: chosen.has(name) }, name);
    made.onclick = () => {
      if (!chosen.delete(name) && chosen.size < MOST_ASKED) chosen.add(name);
      made.ariaPressed = chosen.has(name);
      if (chosen.size === MOST_ASKED) byId("more").textContent = `Up to ${MOST_ASKED} can be asked at once.`;
      onChange();
    };
    return made;
  };
  byId("who").replaceChildren(...[...asked(), ...found.slice(0, MOST_OFFERED)].map(chip));
  const hidden = found.length - MOST_OFFERED;
  byId("more").textContent = hidden > 0 ? `And ${number(hidden)} more. Type to find one.` : "";
}
