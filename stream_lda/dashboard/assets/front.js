// The first screen: stories, topics over time, the latest articles, and new topics.

import { chart } from "./charts.js";
import { byId, el, empty, fill } from "./dom.js";
import { counted, dateRange, percent } from "./format.js";
import { articleLink, shareTick, timelineAxis, topicLink, varied, when } from "./parts.js";
import { report } from "./source.js";
import { colourOf, isShown, labelAt, mainTopic, newTopics, state } from "./state.js";
import { drawStories } from "./stories.js";

const N_ARTICLES = 9;

export function drawFront() {
  drawStories();
  drawTimeline();
  drawLatest();
  drawNew();
}

function drawTimeline() {
  const { timeline, leaders } = state;
  const largestFirst = leaders.toSorted((a, b) => state.shares[b] - state.shares[a]);
  fill(byId("legend"), timeline && largestFirst.map((id) => el("li", topicLink(id), el("span.figure", percent(state.shares[id])))));
  if (!timeline || !leaders.length) {
    fill(byId("trends-note"));
    fill(byId("timeline"), empty("There are too few articles in this period to draw a trend."));
    return;
  }
  const total = counted(Math.round(timeline.articles.reduce((sum, n) => sum + n, 0)), "article");
  const period = timeline.axis === "time" ? dateRange(...timeline.span) : "in the order they came";
  fill(byId("trends-note"), `The leading topics, as a share of ${total}, ${period}`);
  const series = leaders.map((id) => ({ labelAt: (i) => labelAt(id, i), values: timeline.shares[id], colour: colourOf(id) }));
  fill(
    byId("timeline"),
    chart({
      label: "Topic shares over time",
      axis: timelineAxis(),
      series,
      stacked: true,
      ticks: 5,
      most: 1,
      formatY: percent,
      formatTick: shareTick,
    }),
  );
}

function drawNew() {
  const row = (topic) => el("li.byline", topicLink(topic.id), when(topic.since_time));
  const rows = newTopics().map(row);
  fill(byId("new-list"), rows.length ? rows : empty("No subject has needed a new topic in this period.", "li"));
}

function drawLatest() {
  const { found, news, latest, period } = state;
  const row = (article) =>
    el("li", articleLink(article), el("p.byline", isShown(mainTopic(article)) && topicLink(mainTopic(article)), when(article.published_at)));
  const articles = found?.articles ?? (period?.range && !report ? [...latest, ...news.articles] : news.articles);
  const none = report && !latest.length ? "This report was made without articles, so it has no headlines." : "No articles to show.";
  const rows = varied(articles, N_ARTICLES).map(row);
  fill(byId("latest-title"), found ? "Articles found" : "Latest articles");
  fill(byId("latest-list"), rows.length ? rows : empty(none, "li"));
}
