// The map of topics. The daemon places them; this fits the places to the box and labels them.

import { byId, fill, segments, svg } from "./dom.js";
import { percent } from "./format.js";
import { topicHref } from "./parts.js";
import { colourOf, isShown, matchingTopics, nameOf, state, update } from "./state.js";

const LINK_LABELS = { together: "Occur together", similar: "Share words" };
const LABEL_HEIGHT = 16;
const MAX_LINES = 200;
const ruler = document.createElement("canvas").getContext("2d");
const isLeader = ({ topic }) => state.leaders.includes(topic.id);

export function drawMap() {
  const { clientWidth: width, clientHeight: height } = byId("atlas");
  if (!state.model || !width) return;
  const circles = fitted(width, height);
  const matches = new Set(matchingTopics());
  const largestFirst = circles.filter(({ topic }) => !topic.hidden).sort((a, b) => b.r - a.r);
  const named = largestFirst.filter(({ topic }) => matches.has(topic)).sort((a, b) => isLeader(b) - isLeader(a));
  fill(byId("links"), segments(LINK_LABELS, state.links, (links) => update({ links })));
  fill(
    byId("atlas"),
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Map of topics. The arrow keys move between them." },
      largestFirst.map((circle) => linesFrom(circle, circles)),
      largestFirst.map((circle, i) => node(circle, i === 0, matches.has(circle.topic))),
      svg("g.labels", { "aria-hidden": true }, placeLabels(named, width, height)),
    ),
  );
}

/** Circles in pixels, by topic id, nudged apart. */
function fitted(width, height) {
  const { topics } = state.model;
  const scale = (axis, size, margin) => {
    const values = topics.map((topic) => topic.place[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return values.map((value) => margin + (size - 2 * margin) * (high > low ? (value - low) / (high - low) : 0.5));
  };
  const [xs, ys] = [scale(0, width, Math.max(24, width / 18)), scale(1, height, 36)];
  const radius = (id) => Math.min(40, 2 + Math.sqrt((state.shares[id] * width * height) / 70));
  const circles = topics.map((topic, id) => ({ topic, x: xs[id], y: ys[id], r: radius(id) }));
  const gap = Math.min(24, Math.sqrt((width * height) / topics.length) / 4);
  for (let round = 0; round < 12; round++) {
    circles.forEach((a, i) => {
      for (let j = 0; j < i; j++) separate(a, circles[j], gap);
      a.x = Math.max(a.r, Math.min(width - a.r, a.x));
      a.y = Math.max(a.r, Math.min(height - a.r, a.y));
    });
  }
  return circles;
}

function separate(a, b, gap) {
  const [dx, dy] = [a.x - b.x, a.y - b.y];
  const distance = Math.sqrt(dx * dx + dy * dy) || 1;
  const push = (a.r + b.r + gap - distance) / (2 * distance);
  if (push <= 0) return;
  a.x += push * dx;
  a.y += push * dy;
  b.x -= push * dx;
  b.y -= push * dy;
}

function linesFrom(from, circles) {
  const alwaysShown = Math.ceil(MAX_LINES / circles.length); // the rest appear on pointing
  return from.topic[state.links === "similar" ? "similar" : "together"].filter(([id]) => isShown(id)).map(([id, strength], rank) =>
    svg(rank < alwaysShown ? "line" : "line.minor", {
      x1: from.x,
      y1: from.y,
      x2: circles[id].x,
      y2: circles[id].y,
      "stroke-width": 0.5 + 4 * strength,
      "data-from": from.topic.id,
    }),
  );
}

const caption = (topic) => `${nameOf(topic.id)} (${percent(state.shares[topic.id])})`;

function node({ topic, x, y, r }, isTabStop, isMatch) {
  return svg(
    `a.node.${colourOf(topic.id)}.${isMatch ? "" : "dim"}`,
    { href: topicHref(topic.id), tabindex: isTabStop ? 0 : -1, "data-topic": topic.id },
    svg("title", caption(topic)),
    svg("circle", { cx: x, cy: y, r }),
  );
}

/** Name each circle in turn, where that covers no other name and, leaders apart, no large circle. */
function placeLabels(circles, width, height) {
  ruler.font = `500 12px ${getComputedStyle(document.body).fontFamily}`;
  const boxOf = ({ x, y, r }) => ({ x, y, w: 1.6 * r, h: 1.6 * r });
  const overlap = (a, b) => 2 * Math.abs(a.x - b.x) < a.w + b.w && 2 * Math.abs(a.y - b.y) < a.h + b.h;
  const isClear = (box, others) => !others.some((other) => overlap(box, other));
  const isInside = ({ x, y, w, h }) => Math.min(x, width - x) >= w / 2 - 1 && Math.min(y, height - y) >= h / 2;
  const room = (width * height) / 10_000;
  const large = circles.slice(0, room).map(boxOf);
  const labels = [];
  for (const { topic, x, y, r } of circles) {
    if (labels.length >= room) break;
    const text = shortName(topic);
    const w = ruler.measureText(text).width + 8;
    const centre = Math.max(w / 2, Math.min(width - w / 2, x));
    const sides = [[centre, y + r + 9], [centre, y - r - 9], [x + r + w / 2, y], [x - r - w / 2, y]]
      .map(([x, y]) => ({ x, y, w, h: LABEL_HEIGHT, text }))
      .filter((side) => isInside(side) && isClear(side, labels));
    const label = sides.find((side) => isClear(side, large)) ?? (isLeader({ topic }) && sides[0]);
    if (label) labels.push(label);
  }
  return labels.map(({ x, y, text }) => svg("text", { x, y: y + 4 }, text));
}

function shortName(topic) {
  const letters = [...nameOf(topic.id).split(", ").slice(0, 2).join(", ")];
  return letters.length > 26 ? `${letters.slice(0, 25).join("")}…` : letters.join("");
}

function highlight({ target }) {
  const id = target.closest("[data-topic]")?.dataset.topic;
  fill(byId("pointed"), id && caption(state.model.topics[id]));
  for (const line of byId("atlas").querySelectorAll("line")) line.classList.toggle("lit", line.dataset.from === id);
}

/** An arrow key moves to the nearest topic in its direction. */
function moveFocus(event) {
  const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (!direction) return;
  event.preventDefault();
  const centreOf = ({ lastChild: circle }) => [circle.cx.baseVal.value, circle.cy.baseVal.value];
  const [x, y] = centreOf(event.target);
  const cost = (other) => {
    const [dx, dy] = [centreOf(other)[0] - x, centreOf(other)[1] - y];
    const ahead = dx * direction[0] + dy * direction[1];
    return ahead > 0 ? (dx * dx + dy * dy) / ahead : Infinity;
  };
  const others = [...byId("atlas").querySelectorAll(".node")];
  const next = others.reduce((best, other) => (cost(other) < cost(best) ? other : best), event.target);
  for (const other of others) other.tabIndex = other === next ? 0 : -1;
  next.focus();
}

byId("atlas").addEventListener("pointerover", highlight);
byId("atlas").addEventListener("focusin", highlight);
byId("atlas").addEventListener("keydown", moveFocus);
new ResizeObserver(drawMap).observe(byId("atlas"));
