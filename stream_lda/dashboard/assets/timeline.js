// Topic shares and labels in a period, from its articles.

import { fold, matcher, textOf } from "./search.js";
import { report, within } from "./source.js";

const MAX_POINTS = 96;
const POINT_ARTICLES = 20; // fewer give a share that is mostly noise
const NAME_SUPPORT = 0.05; // the share of a topic's articles that must use each phrase of its name

/**
 * Returns {axis, span, x, articles, shares, members}, with a list of shares for each topic and the
 * articles of each point, or null if the period is empty. The model's history stands in for the
 * time before the first article.
 */
export function timelineOf(model, period, { articles, step }) {
  const all = model.timelines.at(-1);
  const axis = all?.axis ?? "time";
  const timeOf = (article, i) => (axis === "time" ? article.published_at : (i + 1) * step);
  let rows = articles.toReversed().map((article, i) => ({ time: timeOf(article, i), n: step, top: article.top, article }));
  // A stray date, such as 1970, would flatten the chart.
  if (axis === "time") rows = rows.filter(({ time }) => time && (!all || time >= 2 * all.span[0] - all.span[1] - 86400));
  const history = model.timelines.find((one) => one.span[0] <= period.start) ?? all;
  const earlier = (history?.x ?? [])
    .map((time, i) => ({ time, n: history.articles[i], top: history.shares.map((values, id) => [id, values[i]]) }))
    .filter(({ time }) => within(period, time) && !(time >= rows[0]?.time));
  // A lone point is the mean time of articles that are here anyway, as are all of an archive's.
  if (earlier.length > 1 && !report?.articles.length) rows = [...earlier, ...rows];
  if (!rows.length) return null;

  const points = pointsOf(rows);
  const counts = points.map((point) => point.reduce((sum, row) => sum + row.n, 0));
  const shares = model.topics.map(() => points.map(() => 0));
  points.forEach((point, i) => {
    for (const { n, top } of point) for (const [id, weight] of top) shares[id][i] += (n * weight) / counts[i];
  });
  const x = points.map((point) => point.reduce((sum, row) => sum + row.time, 0) / point.length);
  const span = [rows[0].time, rows.at(-1).time];
  if (x.length > 1) [x[0], x[x.length - 1]] = span; // the chart reaches the last article
  return { axis, span, x, articles: counts, shares, members: points.map((point) => point.map((row) => row.article).filter(Boolean)) };
}

/** Cut rows into equal times, and join those with too few articles. */
function pointsOf(rows) {
  const width = (rows.at(-1).time - rows[0].time) / MAX_POINTS || 1;
  const slot = (row) => Math.floor((row.time - rows[0].time) / width);
  const enough = Math.min(Math.max(POINT_ARTICLES, rows.length / 48), 10 * POINT_ARTICLES, rows.length / 6);
  const isFull = (point) => point.length >= enough || !point[0].article;
  const points = [[rows[0]]];
  for (const row of rows.slice(1)) {
    const point = points.at(-1);
    if (isFull(point) && slot(row) > slot(point.at(-1))) points.push([row]);
    else point.push(row);
  }
  if (points.length > 1 && !isFull(points.at(-1))) points.push(points.splice(-2).flat());
  return points;
}

/** {name, phrases} from a topic's articles in some period, or null if its own name is true of them. */
export function labelOf(topic, articles) {
  if (topic.named || topic.seeded || !articles?.length) return null;
  const isUsed = (matches) => articles.filter((article) => matches(textOf(article))).length >= NAME_SUPPORT * articles.length;
  if (topic.name.split(", ").map(matcher).every(isUsed)) return null;
  const weights = new Map();
  for (const { phrases } of articles) phrases.forEach((phrase, rank) => weights.set(phrase, (weights.get(phrase) ?? 0) + 1 / (rank + 4)));
  const used = new Set();
  const phrases = [];
  for (const [phrase] of [...weights].sort((a, b) => b[1] - a[1])) {
    const words = fold(phrase).trim().split(" ").map((word) => word.replace(/s$/, ""));
    if (words.some((word) => used.has(word))) continue;
    for (const word of words) used.add(word);
    if (phrases.push(phrase) === 10) break;
  }
  return phrases.length ? { name: phrases.slice(0, 3).join(", "), phrases } : null;
}
