// The overview: what waits, the rate of abuse, how flags fare, and where moderators differ.

import { interval } from "./bars.js";
import { byId, counted, div, element, number, percent, placed, span, titled } from "./dom.js";
import { call, showSignedIn } from "./server.js";

const QUEUES = { main: "to review", care: "may need support", unread: "unscored", disputed: "disputed" };
const day = new Intl.DateTimeFormat("en", { day: "numeric", month: "short", timeZone: "UTC" });

const nothing = (text) => element("p", { className: "faint empty" }, text);
const range = ({ low, high }, digits) => `${percent(low, digits)} to ${percent(high, digits)}`;

function rate(own, digits = 0) {
  if (own.share === null) return span("faint", "Not known yet");
  return div("rate", element("b", {}, percent(own.share, digits)), interval(own), span("faint small", range(own, digits)));
}

/** On a phone each row becomes a block, whose cells show their columns' titles. */
function table(titles, rows) {
  const cell = (content, at) => {
    const made = at ? element("td", {}, content) : element("th", { scope: "row" }, content);
    made.dataset.title = titles[at];
    return made;
  };
  return element("table", {},
    element("thead", {}, element("tr", {}, ...titles.map((title) => element("th", { scope: "col" }, title)))),
    element("tbody", {}, ...rows.map((row) => element("tr", {}, ...row.map(cell)))));
}

function weekly(weeks) {
  if (!weeks.length) return [nothing("No posts have been scored yet.")];
  const known = weeks.filter((week) => week.share !== null);
  const highest = Math.max(...known.map((week) => week.high));
  const step = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1].find((one) => 5 * one >= highest) ?? 0.2;
  const steps = Math.ceil(highest / step) || 1;
  const named = ({ week }) => day.format(new Date(week));
  const lines = Array.from({ length: steps + 1 }, (_, at) =>
    placed(span("line", percent(at * step, step < 0.01 ? 1 : 0)), { at: at / steps }));
  const column = (week) => div("week",
    week.share === null ? span("track") : interval(week, steps * step),
    element("b", {}, week.share === null ? "–" : percent(week.share, 1)),
    span("faint", named(week)));
  const rows = weeks.toReversed().map((week) => [
    named(week), number(week.posts), number(week.flagged), number(week.labelled),
    week.share === null ? "Not known yet" : `${percent(week.share, 1)} (${range(week, 1)})`,
  ]);
  return [
    known.length
      ? element("div", { className: "chart", ariaHidden: "true" }, div("lines", ...lines), ...weeks.map(column))
      : nothing("A week gets its rate once flagged posts and random ones from it have been decided."),
    element("details", {}, element("summary", {}, "The figures"),
      table(["Week from", "Posts", "Flagged", "Decided at random", "Abuse"], rows)),
  ];
}

function showFlags({ flagged, unflagged, flags }) {
  byId("upheld").textContent = [
    flagged.decided && `Moderators removed ${number(flagged.removed)} of the ${counted(flagged.decided, "flagged post")} that they decided on.`,
    unflagged.decided && `They also removed ${number(unflagged.removed)} of ${number(unflagged.decided)} that the model had let pass.`,
  ].filter(Boolean).join(" ");
  const row = (name, own) => [
    name, number(own.decided), own.seen_twice ? `${number(own.differed)} of ${number(own.seen_twice)}` : "–", rate(own),
  ];
  const rows = [row("Any flag", flagged), ...flags.map((own) => row(titled(own.question), own))];
  byId("flags").replaceChildren(flags.length
    ? table(["Flag", "Decided", "Second opinion differed", "Removed"], rows)
    : nothing("No flagged post has been decided yet."));
}

function showModerators({ flagged, unflagged, moderators, moderator }) {
  const [twice, differed] = ["seen_twice", "differed"].map((name) => flagged[name] + unflagged[name]);
  byId("differ").textContent = [
    twice ? `They differed on ${number(differed)} of the ${counted(twice, "post")} that had a blind second opinion.`
      : "No post has had a second opinion yet.",
    moderator.is_lead ? "A different view is not a fault." : "Only a lead sees the others’ figures.",
  ].join(" ");
  const rows = moderators.map((own) => [
    own.name, number(own.votes), percent(own.removes), rate(own),
    div("finding", own.flag && span("badge", titled(own.flag)), span("faint small", own.evidence)),
  ]);
  byId("moderators").replaceChildren(rows.length
    ? table(["Moderator", "Decided", "Removed", "Agrees with the others", "Finding"], rows)
    : nothing("There are no decisions to compare yet."));
}

function show(figures) {
  const { waiting, moderator, unstored, weeks } = figures;
  showSignedIn(moderator.name, moderator.is_lead);
  byId("waiting").replaceChildren(...Object.entries(waiting).map(([queue, count]) =>
    element("a", { className: "card", href: `inbox#${queue}` }, element("b", {}, number(count)), span("faint", QUEUES[queue]))));
  byId("unstored").textContent = unstored
    ? `${counted(unstored, "post")} asked not to be stored, and ${unstored === 1 ? "is" : "are"} in no queue or figure.` : "";
  byId("weeks").replaceChildren(...weekly(weeks));
  showFlags(figures);
  showModerators(figures);
  byId("keeping").textContent =
    `These figures cover up to twelve weeks. A post that nobody decides on is deleted after ${counted(figures.keep_days, "day")}.`;
  byId("figures").hidden = false;
}

async function load() {
  byId("trouble").hidden = true;
  byId("loading").hidden = false;
  try {
    show(await call("inbox/overview"));
  } catch (error) {
    byId("problem").textContent = error.message;
    byId("trouble").hidden = false;
  }
  byId("loading").hidden = true;
}

byId("retry").onclick = load;
load();
