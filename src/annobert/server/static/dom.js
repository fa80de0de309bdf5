// Building elements from text, and wording figures.

export const byId = (id) => document.getElementById(id);

/** Strings among the children become text, and never markup. Those that are false are left out. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const span = (className, ...children) => element("span", { className }, ...children);
export const div = (className, ...children) => element("div", { className }, ...children);
export const button = (properties, ...children) => element("button", { type: "button", ...properties }, ...children);
export const shortcut = (key) => element("kbd", { ariaHidden: "true" }, key.toUpperCase());

/** Styles place an element by these shares, from 0 to 1. */
export function placed(made, shares) {
  for (const [name, share] of Object.entries(shares)) made.style.setProperty(`--${name}`, share);
  return made;
}

export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const titled = (name) => name.replaceAll("_", " ").replace(/^./u, (first) => first.toUpperCase());

// crypto.randomUUID is missing from a page that is served without TLS.
export const newId = () => [...crypto.getRandomValues(new Uint32Array(4))].map((one) => one.toString(16)).join("-");
