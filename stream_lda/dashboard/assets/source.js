// Where the data comes from: the daemon's API, or what a report carries. Both look alike.

import { byId } from "./dom.js";
import { fold, matcher, queryParts, textOf } from "./search.js";

// As in app.py. The daemon hangs up on a longer upload, and a browser then shows no reply.
const MAX_BODY_BYTES = 100_000;

export const report = JSON.parse(byId("data").textContent);

/** Rejects with a message for the reader. Addresses are relative, to work under any proxy's path. */
async function api(path, options) {
  let response, data;
  try {
    response = await fetch(`api/${path}`, { ...options, signal: AbortSignal.timeout(15_000) });
    data = await response.json();
  } catch {
    throw new Error("The daemon is not answering.");
  }
  if (!response.ok) throw new Error(data.error);
  return data;
}

const periodQuery = ({ start, end }, q) =>
  new URLSearchParams(Object.entries({ start, end, q }).filter(([, value]) => value != null && Math.abs(value) !== Infinity));

const daemon = {
  status: () => api("status"),
  model: () => api("model"),
  latest: (n) => api(`latest?n=${n}`),
  news: (period) => api(`news?${periodQuery(period)}`),
  search: (period, text) => api(`news?${periodQuery(period, text)}`),
  headlines: async (topic, n) => (await api(`headlines?n=${n}&topic=${topic}`))[topic],
  story: (id) => api(`story?${new URLSearchParams({ id })}`),
  article: (id) => api(`article?${new URLSearchParams({ id })}`),
  async mix(text) {
    const body = new Blob([JSON.stringify({ text })], { type: "application/json" });
    if (body.size > MAX_BODY_BYTES) throw new Error("This text is too long: the limit is 100,000 bytes.");
    return api("mix", { method: "POST", body });
  },
};

/** An undated article belongs only to a period without bounds. */
export const within = ({ start, end }, time) => (time ? start <= time && time < end : start === -Infinity && end === Infinity);

function carried(things, id, noun) {
  const found = things.find((thing) => thing.id === id);
  if (!found) throw new Error(`This report does not include that ${noun}.`);
  return found;
}

let vocabulary;
const file = {
  latest: async (n) => report.articles.slice(0, n),
  news: async (period) => ({
    articles: report.articles.filter((article) => within(period, article.published_at)),
    stories: report.stories.filter((story) => story.times.some((time) => within(period, time))),
    step: report.step,
  }),
  async search(period, text) {
    const news = await file.news(period);
    const matches = matcher(text);
    const articles = news.articles.filter((article) => matches(textOf(article)));
    const named = new Set(articles.map((article) => article.story));
    const stories = news.stories.filter((story) => named.has(story.id) || matches((story.text ??= fold(story.words))));
    vocabulary ??= Map.groupBy(report.words, ([word]) => fold(word));
    const each = queryParts(text).map((part) => vocabulary.get(part)?.flatMap(([, topics]) => topics) ?? []);
    return { articles, stories, topics: (each[0] ?? []).filter((id) => each.every((topics) => topics.includes(id))) };
  },
  story: async (id) => carried(report.stories, id, "story"),
  article: async (id) => carried(report.articles, id, "article"),
};

export const source = report ? file : daemon;
