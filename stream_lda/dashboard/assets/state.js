// What the page knows and what the reader chose. Every panel draws from this alone.

import { fold, matcher } from "./search.js";
import { report, within } from "./source.js";
import { labelOf, timelineOf } from "./timeline.js";

const N_COLOURS = 8;
const N_NEW = 3;

/** What the reader can choose, with its usual value. The address holds the rest. */
export const CHOICES = { search: "", range: "", from: "", to: "", stories: 0, order: "share", page: 0, links: "together", theme: "" };

export const state = {
  ...CHOICES,
  status: null,
  model: null,
  latest: [],
  period: null,
  news: { articles: [], stories: [], step: 1 }, // of the period, the newest article first
  found: null, // the articles, stories and topics of the search
  // Derived from the model and the news:
  timeline: null,
  shares: [],
  leaders: [], // the topics that have a colour, at the index of that colour
  byTopic: new Map(), // the period's articles, by their main topic
  labels: [], // for the topics whose name is not true of the period
};

const watchers = [];
export const watch = (draw) => watchers.push(draw);

export function update(changes) {
  Object.assign(state, changes);
  if (state.model && ("model" in changes || "news" in changes)) derive();
  for (const draw of watchers) draw(changes);
}

export const mainTopic = (article) => article.top[0]?.[0];

function derive() {
  const { model, period, news } = state;
  const timeline = period && timelineOf(model, period, news);
  state.timeline = timeline?.x.length > 1 ? timeline : null;
  const total = timeline?.articles.reduce((sum, n) => sum + n, 0);
  const mean = (values) => values.reduce((sum, value, i) => sum + value * timeline.articles[i], 0) / total;
  state.shares = timeline ? timeline.shares.map(mean) : model.topics.map(() => 0);
  state.byTopic = Map.groupBy(news.articles, mainTopic);
  state.labels = isPresent() ? [] : model.topics.map((topic) => labelOf(topic, state.byTopic.get(topic.id)));

  // A topic counts by the articles that are mainly about it, which general words seldom are. One
  // that has a colour keeps it in a close call.
  const size = ({ id }) => ((state.byTopic.get(id)?.length ?? 0) + state.shares[id]) * (isPresent() && state.leaders.includes(id) ? 1.1 : 1);
  const ranked = model.topics.filter((topic) => !topic.hidden).sort((a, b) => a.filler - b.filler || size(b) - size(a));
  const chosen = ranked.slice(0, N_COLOURS).map((topic) => topic.id);
  const kept = isPresent() ? state.leaders.slice(0, chosen.length) : [];
  const newcomers = chosen.filter((id) => !kept.includes(id));
  if (period) state.leaders = chosen.map((_, i) => (chosen.includes(kept[i]) ? kept[i] : newcomers.shift()));
}

/** Whether the period is the live feed's last week, which the model's own names describe. */
const isPresent = () => !report && ["now", "week"].includes(state.period?.range);

export const isShown = (id) => state.model.topics[id]?.hidden === false;
export const colourOf = (id) => (state.leaders.includes(id) ? `c${state.leaders.indexOf(id)}` : "plain");
export const nameOf = (id) => state.labels[id]?.name ?? state.model.topics[id]?.name ?? `Topic ${id}`;

/** A topic's label at one point of the timeline. */
export function labelAt(id, point) {
  const topic = state.model.topics[id];
  const articles = state.timeline.members[point].filter((article) => mainTopic(article) === id);
  return isPresent() || !articles.length ? nameOf(id) : (labelOf(topic, articles) ?? topic).name;
}

/** The last few topics to take over a slot, if that was within the period on show. */
export function newTopics() {
  const { period, model } = state;
  const first = Math.min(...model.topics.map((topic) => topic.since_version));
  const isCovered = (time) => !report || !time || state.timeline?.axis !== "time" || (time >= state.timeline.span[0] && time <= state.timeline.span[1]);
  return model.topics
    .filter((topic) => !topic.hidden && topic.since_version > first && period && within(period, topic.since_time) && isCovered(topic.since_time))
    .sort((a, b) => b.since_version - a.since_version)
    .slice(0, N_NEW);
}

/** The topics to list. With a search, those of its words or its articles, the most fitting first. */
export function matchingTopics() {
  const { found, search, model } = state;
  const topics = model.topics.filter((topic) => !topic.hidden);
  if (!found) return topics;
  const matches = matcher(search);
  const articles = Map.groupBy(found.articles, mainTopic);
  const fit = ({ id, name, words }) => {
    const share = (articles.get(id)?.length ?? 0) / (found.articles.length || 1);
    const isNamed = search.trim().replace("#", "") === String(id) || matches(fold(`${nameOf(id)} ${name} ${words.join(" ")}`));
    return (share >= 0.1 ? 4 * share : 0) + isNamed + found.topics.includes(id);
  };
  return topics.map((topic) => [topic, fit(topic)]).filter(([, value]) => value).sort((a, b) => b[1] - a[1]).map(([topic]) => topic);
}
