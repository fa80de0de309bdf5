// Showing one post of the inbox: its text, its scores, and the reasons that can be given.

import { bar } from "./bars.js";
import { button, byId, counted, element, shortcut, span, titled } from "./dom.js";
import { call } from "./server.js";
import { bringIntoView, showText, showWords } from "./words.js";

const BLUR = "annobert blurs posts";
const KINDS = { flagged: "Flagged", unflagged: "Random sample", distress: "Not distress", unread: "Unscored" };
const TITLES = { care: "May need support", disputed: "Moderators differ" };
const CARE = "Whoever wrote this may be in distress. This is not a report of abuse: follow your team’s plan for reaching out.";
const SAMPLE = "The model did not flag this. A few such posts are checked, to learn what it misses.";
const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

let shown = null;

function ago(time) {
  const minutes = Math.max(0, Math.floor((Date.now() / 1000 - time) / 60));
  if (minutes < 1) return "just now";
  const [size, unit] = minutes < 60 ? [1, "minute"] : minutes < 2880 ? [60, "hour"] : [1440, "day"];
  return relative.format(-Math.floor(minutes / size), unit);
}

export function showPost(post, queue, reasons) {
  shown = post;
  const isCare = queue === "care";
  byId("post").dataset.tone = isCare ? "distress" : post.kind === "flagged" ? "harm" : "aside";
  byId("kind").textContent = TITLES[queue] ?? KINDS[post.kind];
  const copies = post.copies > 1 && `sent ${counted(post.copies, "time")}`;
  byId("facts").textContent = [`#${post.number}`, ago(post.time), copies].filter(Boolean).join(" · ");
  const isLinked = /^https?:\/\//i.test(post.link ?? "");
  byId("link").hidden = !isLinked;
  byId("link").href = isLinked ? post.link : "#";
  const note = isCare ? CARE : queue === "main" && post.kind === "unflagged" ? SAMPLE : "";
  byId("guidance").textContent = [note, post.caution].filter(Boolean).join(" ");
  byId("context").textContent = post.context;
  showText(byId("text"), post.text);
  byId("mattered").replaceChildren();
  byId("verdicts").replaceChildren(...(post.verdicts ?? []).map(verdict));

  // A post in distress often scores high for threat, which would only mislead here.
  const scores = post.scores.filter(({ role }) => !isCare || role === "distress");
  byId("side").hidden = !scores.length;
  byId("scores").replaceChildren(...scores.map((one) =>
    bar(titled(one.question), { ...one, tone: one.is_over ? one.role : undefined })));
  byId("aside-key").hidden = !scores.some((one) => one.is_over && one.role === "aside");
  byId("reasons-row").hidden = isCare || !reasons.length;
  byId("reasons").replaceChildren(...(isCare ? [] : reasons.map(chip)));
  veil(isBlurring());
  byId("post").hidden = false;
  byId("words").scrollTop = 0;
  if (!isCare) explain(post);
}

function verdict({ name, action, reasons }) {
  const why = reasons.length ? ` for ${reasons.map(titled).join(", ").toLowerCase()}` : "";
  return element("li", {}, element("b", {}, name), " chose to ", span(`verdict ${action}`, action), why);
}

function chip({ name, wording }, at) {
  const key = at < 9 ? String(at + 1) : "";
  const made = button({ value: name, ariaPressed: "false", ariaKeyShortcuts: key },
    key && shortcut(key), span("", titled(name), wording && span("wording", wording)));
  made.onclick = () => { made.ariaPressed = made.ariaPressed !== "true"; };
  return made;
}

export const chosenReasons = () =>
  [...byId("reasons").children].filter((one) => one.ariaPressed === "true").map((one) => one.value);

/** The words come after the post, which can be decided without them. */
async function explain(post) {
  const flags = post.scores.filter((one) => one.is_over && one.role === "harm");
  if (!flags.length) return;
  const context = post.is_context_read ? post.context : undefined;
  const reply = await call("explain", { text: post.text, context, question: flags[0].question }).catch(() => null);
  if (post !== shown || !reply) return;
  const mark = showWords(byId("text"), byId("mattered"), reply.words.parts, titled(flags[0].question).toLowerCase());
  if (!byId("words").scrollTop) bringIntoView(byId("words"), mark);
}

const isBlurring = () => localStorage.getItem(BLUR) === "true";

function veil(isVeiled) {
  byId("post").classList.toggle("veiled", isVeiled);
  byId("words").inert = byId("mattered").inert = isVeiled;
  byId("reveal").hidden = !isVeiled;
}

byId("reveal").onclick = () => {
  veil(false);
  byId("words").focus({ preventScroll: true });
};
byId("blur").ariaChecked = isBlurring();
byId("blur").onclick = () => {
  localStorage.setItem(BLUR, !isBlurring());
  byId("blur").ariaChecked = isBlurring();
  veil(isBlurring());
};
