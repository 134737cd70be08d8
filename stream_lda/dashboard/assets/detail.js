// The dialog for one topic or one article. The address names it, so that it can be shared.

import { badges } from "./cards.js";
import { chart } from "./charts.js";
import { byId, el, empty, fill, keyOf, refocus } from "./dom.js";
import { fullTime, percent } from "./format.js";
import { riseText } from "./front.js";
import { articleHref, articleLink, bars, shareTick, timelineAxis, titleOf, topicBars, topicMix, when } from "./parts.js";
import { source } from "./source.js";
import { colourOf, riseOf, state } from "./state.js";

const dialog = byId("detail");
let opener = null; // a refresh may replace the link that opened the dialog, so it is found again
let shown = "";

export async function drawDetail() {
  const address = location.hash;
  const [, kind, id] = address.match(/^#(topic|article)\/(.+)/) ?? [];
  if (!kind || !state.model) return dialog.close();
  const content = await (kind === "topic" ? topicDetail(id) : articleDetail(id)).catch(({ message }) => [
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

const heading = (title, ...above) => el("header", el("p.byline", above), el("h2", { id: "detail-title", dir: "auto" }, title));
const block = (title, ...content) => el("section", el("h3", title), content);

async function topicDetail(id) {
  const topic = /^\d+$/.test(id) && state.model.topics[id];
  if (!topic) throw new Error("The model has no such topic.");
  const headlines = await source.headlines([topic.id], 8).then(
    (found) => headlineList(found[topic.id]),
    ({ message }) => empty(message),
  );
  const colour = colourOf(topic.id);
  const rise = riseOf(topic.id);
  const word = (text, i) => ({ label: el("bdi", text), value: topic.weights[i], text: percent(topic.weights[i]), colour });
  const related = (pairs) => (pairs.length ? topicBars(pairs, (value) => value.toFixed(2), 1) : empty("None stands out."));
  return [
    heading(topic.name, `Topic ${topic.id} · ${percent(state.shares[topic.id])} of the news in this period`, badges(topic)),
    rise && el("p.note", "Up ", riseText(rise), "."),
    state.timeline &&
      chart({
        label: "Share over time",
        axis: timelineAxis(),
        series: [{ label: "Share", values: state.timeline.shares[topic.id], colour }],
        formatY: percent,
        formatTick: shareTick,
      }),
    el(
      "div.columns",
      block("Latest headlines", headlines),
      block("Words", bars(topic.words.slice(0, 15).map(word))),
      block("Occurs with", related(topic.together)),
      block("Shares words with", related(topic.similar)),
    ),
  ];
}

function headlineList(articles) {
  if (!articles.length) return empty("There are no articles to show for this topic.");
  return el("ul.rows", articles.map((article) => el("li", articleLink(article), when(article.published_at))));
}

async function articleDetail(id) {
  const article = await source.article(decodeURIComponent(id));
  const original = article.duplicate_of;
  return [
    heading(titleOf(article), el("bdi", `Article ${article.id}`), article.published_at && ` · ${fullTime(article.published_at)}`),
    original && el("p.note", "A near-duplicate of ", el("a", { href: articleHref(original) }, original), "."),
    block("Topic mix", topicMix(article)),
  ];
}

addEventListener("hashchange", drawDetail);
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close()); // the backdrop
dialog.onclose = () => {
  if (location.hash === shown) history.replaceState(null, "", location.pathname + location.search);
  if (opener.key && opener.within) refocus(opener.within, opener.key);
};
