// Every topic, searchable, a page at a time.

import { byId, el, empty, fill } from "./dom.js";
import { counted, percent } from "./format.js";
import { articleLink, topicLink, topicSparkline } from "./parts.js";
import { mainTopic, matchingTopics, newTopics, state, update } from "./state.js";

const narrow = matchMedia("(width < 640px)");
let isPrinting = false;
const pageSize = () => (isPrinting ? state.model.topics.length : narrow.matches ? 6 : 20);
const ORDERS = {
  share: (a, b) => (state.found ? 0 : a.filler - b.filler || state.shares[b.id] - state.shares[a.id]),
  newest: (a, b) => b.since_version - a.since_version,
  id: (a, b) => a.id - b.id,
};

function pageOfTopics() {
  const found = matchingTopics().sort(ORDERS[state.order] ?? ORDERS.share);
  const pages = Math.ceil(found.length / pageSize());
  const page = Math.max(0, Math.min(Math.trunc(state.page), pages - 1));
  return { topics: found.slice(page * pageSize(), (page + 1) * pageSize()), found: found.length, page, pages };
}

export function badges(topic) {
  return [
    topic.seeded && el("span.badge", "Seeded"),
    newTopics().includes(topic) && el("span.badge.fresh", "New"),
    topic.filler && el("span.badge", "General words"),
    topic.twin != null && el("span.badge", `Like #${topic.twin}`),
  ];
}

export function drawCards() {
  const { topics, found, page, pages } = pageOfTopics();
  const all = counted(state.model.topics.filter((topic) => !topic.hidden).length, "topic");
  fill(byId("topics-note"), state.found ? `${found} of ${all}` : `${all}, with their shares of this period`);
  byId("order").value = state.order;
  fill(byId("cards"), found ? topics.map(topicCard) : empty("No topic uses that.", "li"));
  const turn = (label, to) =>
    el("button", { "data-key": label, "aria-disabled": to < 0 || to >= pages, onclick: () => turnTo(to, pages) }, label);
  fill(byId("pages"), pages > 1 && [turn("Previous", page - 1), el("span", `Page ${page + 1} of ${pages}`), turn("Next", page + 1)]);
}

function turnTo(page, pages) {
  if (page < 0 || page >= pages) return;
  update({ page });
  if (narrow.matches) byId("topics").scrollIntoView();
}

function topicCard(topic) {
  const lead = state.found?.articles.find((article) => mainTopic(article) === topic.id) ?? state.byTopic.get(topic.id)?.[0];
  const words = state.labels[topic.id]?.phrases ?? topic.words;
  return el(
    "li.panel",
    el("h3", topicLink(topic.id), el("span.figure", percent(state.shares[topic.id]))),
    el("p.words", { dir: "auto" }, words.slice(0, 10).join(", ")),
    topicSparkline(topic.id),
    el("p.byline", el("span.number", `#${topic.id}`), badges(topic), lead && articleLink(lead)),
  );
}

byId("order").onchange = ({ target }) => update({ order: target.value, page: 0 });
narrow.onchange = () => update({});
window.onbeforeprint = window.onafterprint = ({ type }) => {
  isPrinting = type === "beforeprint";
  update({});
};
