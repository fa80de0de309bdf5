// A text with the words that mattered marked in it.

import { element, span } from "./dom.js";

const MOST_NAMED = 5;
const LONG_TEXT = 300;

export function showText(text, ...pieces) {
  text.replaceChildren(...pieces);
  text.classList.toggle("long", text.textContent.length > LONG_TEXT);
}

/** It gives the mark of the strongest word, if there is one. */
export function showWords(text, legend, parts, towards) {
  const least = Math.max(0.005, ...parts.map((part) => Math.abs(part.effect ?? 0) / 4));
  const strong = parts.filter((part) => Math.abs(part.effect ?? 0) >= least);
  const mark = (part) => element("mark", {
    className: part.effect > 0 ? "towards" : "away",
    title: `${part.effect > 0 ? "+" : ""}${(100 * part.effect).toFixed(1)} points`,
  }, part.text);
  const pieces = parts.map((part) => strong.includes(part) ? mark(part) : part.text);
  showText(text, ...pieces);

  strong.sort((one, other) => Math.abs(other.effect) - Math.abs(one.effect));
  const list = (title, sign) => {
    const own = strong.slice(0, MOST_NAMED).filter((part) => sign * part.effect > 0);
    return own.length ? [span("", title, ...own.map(mark))] : [];
  };
  const named = [...list(`Towards ${towards}`, 1), ...list(`Away from ${towards}`, -1)];
  legend.replaceChildren(...(named.length ? named : [`No one word decides ${towards}.`]));
  return pieces[parts.indexOf(strong[0])];
}

/** Only the box scrolls, and not the page. */
export function bringIntoView(box, mark) {
  if (!mark) return;
  const [inner, outer] = [mark.getBoundingClientRect(), box.getBoundingClientRect()];
  if (inner.bottom > outer.bottom || inner.top < outer.top) box.scrollTop += inner.top - outer.top - outer.height / 3;
}
