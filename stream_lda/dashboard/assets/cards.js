// Every topic, searchable, a page at a time.

import { byId, el, empty, fill } from "./dom.js";
import { counted, percent } from "./format.js";
import { growth } from "./front.js";
import { leadHeadline, topicLink, topicSparkline } from "./parts.js";
import { matchingTopics, newTopics, riseOf, state, update } from "./state.js";

const narrow = matchMedia("(width < 640px)");
const pageSize = () => (narrow.matches ? 6 : 20);
const ORDERS = {
  share: (a, b) => state.shares[b.id] - state.shares[a.id],
  newest: (a, b) => b.since_version - a.since_version,
  id: (a, b) => a.id - b.id,
};

export function pageOfTopics() {
  const found = matchingTopics().sort(ORDERS[state.order]);
  const pages = Math.ceil(found.length / pageSize());
  const page = Math.max(0, Math.min(state.page, pages - 1));
  return { topics: found.slice(page * pageSize(), (page + 1) * pageSize()), found: found.length, page, pages };
}

export function badges(topic) {
  const rise = riseOf(topic.id);
  return [
    topic.seeded && el("span.badge", "Seeded"),
    newTopics().includes(topic) && el("span.badge.fresh", "New"),
    rise && el("span.badge.up", growth(rise)),
  ];
}

export function drawCards() {
  const { topics, found, page, pages } = pageOfTopics();
  const all = counted(state.model.topics.length, "topic");
  fill(byId("topics-note"), state.search.trim() ? `${found} of ${all}` : all);
  fill(byId("cards"), found ? topics.map(topicCard) : empty("No topic has that in its name or top words.", "li"));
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
  return el(
    "li.panel",
    el("h3", topicLink(topic.id), el("span.figure", percent(state.shares[topic.id]))),
    el("p.words", { dir: "auto" }, topic.words.slice(0, 10).join(", ")),
    topicSparkline(topic.id),
    el("p.byline", el("span.number", `#${topic.id}`), badges(topic), leadHeadline(topic.id)),
  );
}

byId("search").oninput = ({ target }) => update({ search: target.value, page: 0 });
byId("order").onchange = ({ target }) => update({ order: target.value, page: 0 });
narrow.onchange = () => update({ page: 0 });

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  byId("search").focus();
});
