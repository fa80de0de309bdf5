// A score as a bar with its threshold, and a rate as a dot within its interval.

import { div, percent, placed, span } from "./dom.js";

/** A score and its threshold get as many digits as it takes to tell them apart. */
export function digitsFor(value, threshold) {
  const differ = (digits) => percent(value, digits) !== percent(threshold, digits);
  return threshold == null || value >= threshold ? 0 : [0, 1, 2].find(differ) ?? 3;
}

/** `name` is text or an element. `tone` is "harm", "distress" or "aside" for one that is reached. */
export function bar(name, { value, threshold, tone }) {
  const digits = digitsFor(value, threshold);
  const limit = threshold == null ? "" : `${tone ? "Over" : "Under"} its threshold of ${percent(threshold, digits)}`;
  const track = span("track", placed(span("fill"), { to: value }), limit && placed(span("threshold"), { at: threshold }));
  const made = div(`bar ${tone ?? ""}`, span("name", name), span("value", percent(value, digits)), track, span("unseen", limit));
  made.title = limit;
  return made;
}

export function interval({ share, low, high }, most = 1) {
  const range = placed(span("range"), { from: low / most, to: high / most });
  return span("track interval", range, placed(span("dot"), { at: share / most }));
}
