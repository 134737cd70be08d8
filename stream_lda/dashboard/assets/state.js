// What the page knows and what the reader chose. Every panel draws from this alone.

import { report } from "./source.js";

const N_COLOURS = 8;
const N_NEW = 3;

export const state = {
  status: null,
  model: null,
  latest: null,
  headlines: {}, // topic id to its latest articles, for the topics on show
  range: report ? "all" : "week",
  search: "",
  order: "share",
  page: 0,
  links: "together",
  // Derived from the model and the range:
  timeline: null,
  shares: [],
  leaders: [], // the topics that have a colour, at the index of that colour
};

const watchers = [];
export const watch = (draw) => watchers.push(draw);

export function update(changes) {
  Object.assign(state, changes);
  if (state.model && ("model" in changes || "range" in changes)) derive();
  for (const draw of watchers) draw(changes);
}

function derive() {
  const { topics, timelines } = state.model;
  const timeline = timelines.find((one) => one.range === state.range) ?? timelines.at(-1);
  state.timeline = timeline?.x.length > 1 ? timeline : null;
  const total = timeline?.articles.reduce((sum, n) => sum + n, 0);
  const mean = (values) => values.reduce((sum, value, i) => sum + value * timeline.articles[i], 0) / total;
  state.shares = timeline ? timeline.shares.map(mean) : topics.map((topic) => topic.share);

  // A story that comes and goes says more than a large topic that never moves.
  const interest = state.shares.map((share, id) => {
    const swing = timeline ? Math.sqrt(mean(timeline.shares[id].map((value) => (value - share) ** 2))) : 0;
    return (swing + share / 4) * (state.leaders.includes(id) ? 1.1 : 1);
  });
  const chosen = topics.map((topic) => topic.id).sort((a, b) => interest[b] - interest[a]).slice(0, N_COLOURS);
  const newcomers = chosen.filter((id) => !state.leaders.includes(id));
  state.leaders = chosen.map((_, i) => (chosen.includes(state.leaders[i]) ? state.leaders[i] : newcomers.shift()));
}

export const colourOf = (id) => (state.leaders.includes(id) ? `c${state.leaders.indexOf(id)}` : "plain");
export const riseOf = (id) => state.timeline?.rising.find((rise) => rise.topic === id);

/** The last few topics to take over a slot, if that was within the period on show. */
export function newTopics() {
  const { timeline, model } = state;
  const first = Math.min(...model.topics.map((topic) => topic.since_version));
  const start = timeline && timeline.range !== "all" ? timeline.span[0] : -Infinity;
  return model.topics
    .filter((topic) => topic.since_version > first && (topic.since_time ?? Infinity) >= start)
    .sort((a, b) => b.since_version - a.since_version)
    .slice(0, N_NEW);
}

/** The topics whose name or words hold every searched word, or whose number it is. */
export function matchingTopics() {
  const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const terms = fold(state.search).split(/[\s,]+/).filter(Boolean);
  return state.model.topics.filter((topic) => {
    const text = terms.length ? fold(`${topic.name} ${topic.words.join(" ")}`) : "";
    return terms.every((term) => text.includes(term) || term.replace("#", "") === String(topic.id));
  });
}
