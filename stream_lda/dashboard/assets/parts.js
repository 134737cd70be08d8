// The pieces that several panels show: a topic's name, a headline, a topic mix.

import { sparkline } from "./charts.js";
import { el, empty } from "./dom.js";
import { ago, countAxis, percent, timeAxis, whole } from "./format.js";
import { colourOf, isShown, nameOf, state } from "./state.js";

export const topicHref = (id) => `#topic/${id}`;
export const articleHref = (id) => `#article/${encodeURIComponent(id)}`;
export const storyHref = (id) => `#story/${encodeURIComponent(id)}`;
export const titleOf = (article) => article.title || `Untitled (${article.id})`;

/** `bdi` keeps right-to-left text from reordering what stands beside it. */
export const topicLink = (id) =>
  el(`a.topic.${colourOf(id)}`, { href: topicHref(id), title: nameOf(id) }, el("i.dot"), el("bdi", nameOf(id)));

export const articleLink = (article) =>
  el("a.headline", { href: articleHref(article.id), dir: "auto" }, titleOf(article));

export const when = (seconds) => el("span.when", ago(seconds, state.status?.time));

export const topicSparkline = (id) =>
  state.timeline && sparkline(state.timeline.x, state.timeline.shares[id], colourOf(id));

export function timelineAxis() {
  const { axis, x } = state.timeline;
  return (axis === "time" ? timeAxis : countAxis)(x, innerWidth < 640 ? 4 : 6);
}

/** The first `n` articles, with no story and no title twice. */
export function varied(articles, n) {
  const seen = new Set();
  const chosen = [];
  for (const article of articles) {
    const keys = [article.story, article.duplicate_of, article.id, article.title].filter(Boolean);
    if (!keys.some((key) => seen.has(key)) && chosen.push(article) === n) break;
    for (const key of keys) seen.add(key);
  }
  return chosen;
}

export const headlineRows = (articles) => articles.map((article) => el("li", articleLink(article), when(article.published_at)));

export const shareTick = (share) => `${+(100 * share).toFixed(2)}%`;

/** A list of labelled bars, from [{label, value, text, colour}]. A full bar is `full`. */
export function bars(rows, full = Math.max(...rows.map((row) => row.value))) {
  const row = ({ label, value, text, colour }) =>
    el(`li.${colour}`, label, el("span.bar", el("i", { style: { width: `${(100 * value) / full}%` } })), el("span.figure", text));
  return el("ul.bars", rows.map(row));
}

export function topicBars(pairs, format, full) {
  const row = ([id, value]) => ({ label: topicLink(id), value, text: format(value), colour: colourOf(id) });
  return bars(pairs.filter(([id]) => isShown(id)).map(row), full);
}

export function topicMix({ top, words, coverage }) {
  if (!words) return empty("The model knows none of these words, so there is no mix to show.");
  const rest = 1 - top.filter(([id]) => isShown(id)).reduce((sum, [, weight]) => sum + weight, 0);
  return [
    topicBars(top, percent, 1),
    el(
      "p.note",
      rest >= 0.005 && `Other topics hold ${percent(rest)}. `,
      `The model knows ${percent(coverage)} of its words (${whole(words)}), stop words aside.`,
    ),
  ];
}
