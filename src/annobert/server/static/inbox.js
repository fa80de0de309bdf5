// Working a queue: one post at a time, and one request at a time.

import { button, byId, counted, newId, number, shortcut } from "./dom.js";
import { chosenReasons, showPost } from "./post.js";
import { call, showSignedIn } from "./server.js";

const SECONDS_BETWEEN_LOOKS = 4;
// A new post takes no decision for this long, so that a double tap cannot decide it unseen.
const SECONDS_TO_SETTLE = 0.35;

const ACTIONS = {
  keep: { title: "Keep", key: "k", done: "Kept", className: "keep" },
  remove: { title: "Remove", key: "r", done: "Removed", className: "remove" },
  support: { title: "Needs support", key: "h", done: "Marked for support:", className: "support" },
  release: { title: "Not distress", key: "n", done: "Moved to Review:", className: "release" },
  skip: { title: "Skip", key: "s", done: "Skipped", className: "" },
  refer: { title: "Send to Care", key: "c", done: "Sent to Care:", className: "quiet" },
};
const EMPTY = {
  main: "Flagged posts appear here as they arrive, the worst first.",
  care: "Posts whose writers may be in distress come here, apart from abuse.",
  unread: "Posts that the model could not read, as in another language, come here.",
  disputed: "Posts on which two moderators differ come here, for a lead to settle.",
};

// The post on the screen and its queue, and this visit's decisions with the latest last.
let current = { queue: null, post: null };
const decisions = [];
// "ready", "busy", "settling" or "failed".
let state;
let timer;

const wantedQueue = () => Object.hasOwn(EMPTY, location.hash.slice(1)) ? location.hash.slice(1) : "main";

function become(next) {
  byId("page").dataset.state = state = next;
  for (const one of [...byId("actions").children, byId("undo")]) one.ariaDisabled = next !== "ready";
}

/** A step that fails is offered again as it was, since the server may have done it after all. */
async function attempt(step, failure) {
  clearTimeout(timer);
  become("busy");
  byId("trouble").hidden = true;
  try {
    await step();
  } catch (error) {
    become("failed");
    byId("loading").hidden = true;
    byId("problem").textContent = `${failure} ${error.message}`;
    byId("trouble").hidden = false;
    byId("retry").onclick = () => attempt(step, failure);
    byId("retry").focus();
  }
}

function advance(more = {}) {
  return attempt(async () => {
    const queue = wantedQueue();
    const reply = await call("inbox/next", { queue, ...more }).catch((error) => {
      if (error.status !== 403 || queue !== "disputed") throw error;
      history.replaceState(null, "", "#main");
    });
    if (queue !== wantedQueue()) return advance();
    show(queue, reply);
    become(reply.post ? "settling" : "ready");
    timer = reply.post
      ? setTimeout(() => become("ready"), SECONDS_TO_SETTLE * 1000)
      : setTimeout(lookAgain, SECONDS_BETWEEN_LOOKS * 1000);
  }, "The next post did not load.");
}

/** A hidden tab takes no post, which it would hold where nobody sees it. */
function lookAgain() {
  if (!document.hidden && !current.post && state === "ready") advance();
}

function show(queue, { post, waiting, skipped, reasons, moderator }) {
  showSignedIn(moderator.name, moderator.is_lead);
  for (const tab of byId("queues").children) {
    const own = tab.hash.slice(1);
    tab.hidden = !(own in waiting) || (own === "unread" && own !== queue && !waiting[own]);
    tab.ariaCurrent = own === queue ? "page" : null;
    tab.lastChild.textContent = number(waiting[own] ?? 0);
    tab.classList.toggle("has-posts", waiting[own] > 0);
  }
  if (queue !== current.queue) offerActions(queue);
  current = { queue, post };
  byId("loading").hidden = true;
  byId("queues").hidden = false;
  byId("empty").hidden = Boolean(post);
  byId("post").hidden = byId("actions").hidden = !post;
  if (post) {
    showPost(post, queue, reasons);
    scrollTo(0, 0);
    return;
  }
  const held = waiting[queue] - skipped;
  byId("empty-title").textContent = waiting[queue] ? "Nothing more for you" : "All clear";
  byId("empty-note").textContent = [
    skipped > 0 && `You skipped ${counted(skipped, "post")}.`,
    held > 0 && `${counted(held, "post")} ${held === 1 ? "is" : "are"} on other moderators’ screens.`,
  ].filter(Boolean).join(" ") || EMPTY[queue];
  byId("unskip").hidden = !skipped;
}

function offerActions(queue) {
  const names = { care: ["support", "release", "skip"], disputed: ["keep", "remove", "skip"] }[queue];
  byId("actions").replaceChildren(...(names ?? ["keep", "remove", "skip", "refer"]).map((action) => {
    const { title, key, className } = ACTIONS[action];
    // The second click of a double click is not a decision on the next post.
    const onclick = (event) => event.detail < 2 && decide(action);
    return button({ id: action, className, ariaKeyShortcuts: key, onclick }, title, shortcut(key));
  }));
}

/** It gives whether the server took it. A refusal that is final is said, and the work goes on. */
async function store(path, values, done) {
  byId("status").textContent = "Saving…";
  try {
    await call(path, values);
    byId("status").textContent = done;
    return true;
  } catch (error) {
    byId("status").textContent = error.isFinal ? error.message : "";
    if (error.isFinal) return false;
    throw error;
  }
}

function decide(action) {
  if (state !== "ready" || !current.post) return;
  const { queue, post } = current;
  const decision = { id: newId(), post: post.number, queue, action, reasons: chosenReasons() };
  attempt(async () => {
    if (await store("inbox/decide", decision, `${ACTIONS[action].done} #${post.number}`)) decisions.push(decision);
    byId("undo").hidden = !decisions.length;
    await advance();
  }, `“${ACTIONS[action].title}” may not have been saved.`);
}

function undo() {
  if (!["ready", "settling"].includes(state) || !decisions.length) return;
  const { id, post, queue } = decisions.at(-1);
  attempt(async () => {
    await store("inbox/undo", { id }, `Undid your decision on #${post}`);
    decisions.pop();
    byId("undo").hidden = !decisions.length;
    history.replaceState(null, "", `#${queue}`);
    await advance();
  }, "That may not have been undone.");
}

function onKey(event) {
  // A key that is held down must not decide post after post.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || byId("page").hidden) return;
  // On a keyboard for another script, a key goes by its place.
  const key = (/^\w$/.test(event.key) ? event.key : event.code.replace(/^(Key|Digit)/, "")).toLowerCase();
  const keyed = [...byId("page").querySelectorAll("[aria-keyshortcuts]")];
  if (key) keyed.find((one) => one.ariaKeyShortcuts === key && !one.closest("[hidden]"))?.click();
}

byId("undo").onclick = (event) => event.detail < 2 && undo();
byId("unskip").onclick = () => state === "ready" && advance({ with_skipped: true });
addEventListener("keydown", onKey);
addEventListener("hashchange", () => ["ready", "settling"].includes(state) && advance());
document.addEventListener("visibilitychange", lookAgain);
advance();
