// The first screen: topics over time, what is rising, what is new, and the latest articles.

import { chart } from "./charts.js";
import { byId, el, empty, fill, segments } from "./dom.js";
import { counted, fullDate, percent, precise } from "./format.js";
import { articleLink, leadHeadline, nameOf, shareTick, timelineAxis, topicLink, topicSparkline, when } from "./parts.js";
import { report } from "./source.js";
import { colourOf, newTopics, state, update } from "./state.js";

const RANGE_LABELS = { day: "Day", week: "Week", month: "Month", year: "Year", all: "All" };

export const risingOnShow = () => state.timeline?.rising.slice(0, 4) ?? [];

export function drawFront() {
  drawTimeline();
  drawRising();
  drawNew();
  drawLatest();
}

function drawTimeline() {
  const { timeline, model, leaders } = state;
  const ranges = Object.fromEntries(model.timelines.map(({ range }) => [range, RANGE_LABELS[range]]));
  fill(byId("ranges"), model.timelines.length > 1 && segments(ranges, timeline?.range, (range) => update({ range })));
  fill(byId("legend"), leaders.map((id) => el("li", topicLink(id), el("span.figure", percent(state.shares[id])))));
  if (!timeline) {
    fill(byId("trends-note"), "The largest topics.");
    fill(byId("timeline"), empty("There are too few articles so far to draw a trend."));
    return;
  }
  const total = counted(timeline.articles.reduce((sum, n) => sum + n, 0), "article");
  const dates = [...new Set(timeline.span.map(fullDate))].join(" to ");
  const period = timeline.axis === "time" ? dates : "in the order they came";
  const which = leaders.length < model.topics.length ? `The ${leaders.length} topics that moved most` : "Each topic";
  fill(byId("trends-note"), `${which}, as a share of ${total}, ${period}`);
  const series = leaders.map((id) => ({ label: nameOf(id), values: timeline.shares[id], colour: colourOf(id) }));
  fill(
    byId("timeline"),
    chart({
      label: "Topic shares over time",
      axis: timelineAxis(),
      series,
      stacked: true,
      ticks: 5,
      formatY: percent,
      formatTick: shareTick,
    }),
  );
}

/** As a multiple, or in percentage points if it started from next to nothing. */
export const growth = ({ before, after }) => (after < 100 * before ? `↑ ${precise(after / before)}×` : `+${precise(100 * (after - before))} pts`);

export const riseText = ({ before, after, since }) => [
  el("span", `from ${percent(before)} to ${percent(after)} `),
  el("span", `since ${timelineAxis().describe(since)}`),
];

function drawRising() {
  const card = (rise) =>
    el(
      "li",
      el("h3", topicLink(rise.topic)),
      el("p.rise", el("b.up", growth(rise)), el("span", riseText(rise))),
      topicSparkline(rise.topic),
      leadHeadline(rise.topic),
    );
  const cards = risingOnShow().map(card);
  fill(byId("rising-list"), cards.length ? cards : empty("No topic has clearly risen in this period.", "li"));
}

function drawNew() {
  const row = (topic) => el("li.byline", topicLink(topic.id), when(topic.since_time));
  const rows = newTopics().map(row);
  fill(byId("new-list"), rows.length ? rows : empty("No subject has needed a new topic in this period.", "li"));
}

function drawLatest() {
  const row = (article) =>
    el("li", articleLink(article), el("p.byline", article.top.slice(0, 1).map(([id]) => topicLink(id)), when(article.published_at)));
  const none = report ? "This report was made without articles, so it has no headlines." : "No articles have been published yet.";
  const rows = state.latest?.map(row);
  fill(byId("latest-list"), rows?.length ? rows : empty(rows ? none : "Headlines are not available yet.", "li"));
}
