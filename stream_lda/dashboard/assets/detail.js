// The dialog for a story, a topic or an article. The address names it, so that it can be shared.

import { badges } from "./cards.js";
import { chart } from "./charts.js";
import { byId, el, empty, fill, keyOf, refocus } from "./dom.js";
import { counted, dateRange, fullTime, isoDate, percent } from "./format.js";
import { articleHref, bars, headlineRows, shareTick, storyHref, timelineAxis, titleOf, topicBars, topicLink, topicMix, varied } from "./parts.js";
import { report, source } from "./source.js";
import { colourOf, isShown, labelAt, nameOf, state } from "./state.js";
import { course } from "./stories.js";

const dialog = byId("detail");
let opener = null; // a refresh may replace the link that opened the dialog, so it is found again
let shown = "";

export async function drawDetail() {
  const address = location.hash;
  const [, kind, id] = address.match(/^#(topic|article|story)\/(.+)/) ?? [];
  if (!kind || !state.period) return dialog.close();
  const detail = { topic: topicDetail, article: articleDetail, story: storyDetail }[kind];
  const content = await detail(unescaped(id)).catch(({ message }) => [
    heading("Not available", ""),
    empty(message),
  ]);
  if (address !== location.hash) return;
  fill(byId("detail-body"), content);
  if (!dialog.open) {
    opener = { key: keyOf(document.activeElement), within: document.activeElement.closest("section") };
    dialog.showModal();
  } else if (address !== shown) {
    dialog.querySelector("button").focus();
    dialog.scrollTop = 0;
  }
  shown = address;
}

/** An id that was typed into the address may hold a bare "%". */
function unescaped(id) {
  try {
    return decodeURIComponent(id);
  } catch {
    return id;
  }
}

const heading = (title, ...above) => el("header", el("p.byline", above), el("h2", { id: "detail-title", dir: "auto" }, title));
const block = (title, ...content) => el("section", el("h3", title), content);

async function topicDetail(id) {
  const topic = /^\d+$/.test(id) && state.model.topics[id];
  if (!topic || topic.hidden) throw new Error("The model has no such topic.");
  const isCurrent = !report && state.period.end === Infinity;
  const articles = isCurrent ? await source.headlines(topic.id, 8).catch(() => []) : varied(state.byTopic.get(topic.id) ?? [], 8);
  const colour = colourOf(topic.id);
  const word = (text, i) => ({ label: el("bdi", text), value: topic.weights[i], text: percent(topic.weights[i]), colour });
  const related = (pairs) => (pairs.length ? topicBars(pairs, (value) => value.toFixed(2), 1) : empty("None stands out."));
  return [
    heading(nameOf(topic.id), `Topic ${topic.id} · ${percent(state.shares[topic.id])} of the news in this period`, badges(topic)),
    nameOf(topic.id) !== topic.name && el("p.note", "That is its label in this period. Today its name is ", el("bdi", topic.name), "."),
    state.timeline &&
      chart({
        label: "Share over time",
        axis: timelineAxis(),
        series: [{ labelAt: (i) => labelAt(topic.id, i), values: state.timeline.shares[topic.id], colour }],
        formatY: percent,
        formatTick: shareTick,
      }),
    el(
      "div.columns",
      block("Latest headlines", headlineList(articles)),
      block("Words today", bars(topic.words.slice(0, 15).map(word))),
      block("Occurs with", related(topic.together)),
      block("Shares words with", related(topic.similar)),
    ),
  ];
}

const headlineList = (articles) => (articles.length ? el("ul.rows", headlineRows(articles)) : empty("There are no articles to show."));

async function storyDetail(id) {
  const story = await source.story(id);
  const [first, last] = [story.times[0], story.times.at(-1)];
  const dates = first && `?${new URLSearchParams({ from: isoDate(first), to: isoDate(last) })}`;
  return [
    heading(story.label, `Story · ${counted(story.size, "article")}`, first && el("a", { href: dates }, dateRange(first, last))),
    story.rising_at && el("p.note", `It began to rise on ${fullTime(story.rising_at)}.`),
    first && course(story, story.times),
    el(
      "div.columns",
      block("Most telling headlines", headlineList(story.headlines)),
      el(
        "div",
        block("Keywords", el("p", { dir: "auto" }, story.phrases.join(", "))),
        isShown(story.topic) && block("Main topic", topicLink(story.topic)),
      ),
    ),
  ];
}

async function articleDetail(id) {
  const article = await source.article(id);
  const story = article.story && (await source.story(article.story).catch(() => null));
  const original = article.duplicate_of;
  return [
    heading(titleOf(article), el("bdi", `Article ${article.id}`), article.published_at && ` · ${fullTime(article.published_at)}`),
    original && el("p.note", "A near-duplicate of ", el("a", { href: articleHref(original) }, original), "."),
    story?.size > 1 && el("p.note", "Part of the story ", el("a", { href: storyHref(story.id) }, story.label), "."),
    article.phrases.length && block("Keywords", el("p", { dir: "auto" }, article.phrases.join(", "))),
    block("Topic mix", topicMix(article)),
  ];
}

addEventListener("hashchange", drawDetail);
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close()); // the backdrop
dialog.onclose = () => {
  if (location.hash === shown) history.pushState(null, "", location.pathname + location.search);
  if (opener.key && opener.within) refocus(opener.within, opener.key);
};
