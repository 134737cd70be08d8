// Line and area charts. The drawing stretches to its box, and the labels are ordinary text.

import { el, fill, svg } from "./dom.js";
import { roundSteps } from "./format.js";

const BOX = { viewBox: "0 0 1000 1000", preserveAspectRatio: "none", "aria-hidden": true };
const inPercent = (fraction) => `${100 * fraction}%`;

/**
 * `series` is [{label, values, colour, shape}], where shape is "area", "line" or "dashed" and a
 * value may be null. `labelAt` may give a label for each point, and `stacked` piles the areas up.
 * Pointing, or the arrow keys, read values off.
 */
export function chart({ label, axis, series, formatY, formatTick = formatY, stacked, ticks = 3, most = Infinity }) {
  const tops = stacked ? piled(series) : series.map((one) => one.values);
  const steps = roundSteps(Math.min(most, Math.max(...tops.flat())), ticks);
  const across = axis.x.map(along(axis.x));
  const up = (values) => values.map((value) => (value == null ? null : value / steps.at(-1)));
  const marks = series.map((one, i) =>
    stacked ? band(across, up(tops[i]), i && up(tops[i - 1]), one) : trace(across, up(tops[i]), one),
  );
  const plot = el(
    "div.plot",
    { tabindex: 0, role: "group", "aria-label": `${label}. The arrow keys read values.`, "data-key": label },
    steps.map((step) =>
      el("div.rule", { style: { bottom: inPercent(step / steps.at(-1)) }, "aria-hidden": true }, el("span", formatTick(step))),
    ),
    svg("svg", BOX, marks),
  );
  addReadout(plot, across, (i) => [
    el("b", axis.describe(axis.x[i])),
    (stacked ? series.toReversed() : series).map((one) =>
      el(`div.${one.colour}`, el("i.dot"), el("span", one.labelAt?.(i) ?? one.label), el("b", one.values[i] == null ? "–" : formatY(one.values[i]))),
    ),
  ]);
  const labels = axis.ticks
    .filter(([value]) => value >= axis.x[0] && value <= axis.x.at(-1))
    .map(([value, text]) => [along(axis.x)(value), text])
    .filter(([place]) => place < 0.97) // its label would run out of the panel
    .map(([place, text]) => el("span", { style: { left: inPercent(place) } }, text));
  return el("div.chart", plot, el("div.axis", { "aria-hidden": true }, labels));
}

export function sparkline(x, values, colour) {
  const top = Math.max(...values, 0.02) * 1.05; // a floor, so that noise near zero stays flat
  return svg("svg.spark", BOX, trace(x.map(along(x)), values.map((value) => value / top), { colour }));
}

/** One bar for each count. */
export function histogram(counts, colour) {
  const [width, top] = [1000 / counts.length, Math.max(...counts, 1)];
  const bar = (n, i) =>
    n && svg("rect", { x: (i + 0.1) * width, width: 0.8 * width, y: 1000 - (1000 * n) / top, height: (1000 * n) / top, "data-count": n });
  return svg(`svg.spark.counts.${colour}`, BOX, counts.map(bar));
}

const along = (x) => (value) => (value - x[0]) / (x.at(-1) - x[0] || 1);

function piled(series) {
  let sum = series[0].values.map(() => 0);
  return series.map((one) => (sum = sum.map((value, i) => value + one.values[i])));
}

/** Runs of points between the nulls. A lone point becomes a dash, across the chart if it is all. */
function runs(across, up) {
  const found = [[]];
  up.forEach((y, i) => (y == null ? found.push([]) : found.at(-1).push([across[i], y])));
  const dash = ([x, y]) => [[x, y], [up.length > 1 ? x + 0.01 : 1, y]];
  return found.filter((run) => run.length).map((run) => (run.length > 1 ? run : dash(run[0])));
}

const pathThrough = (points) =>
  "M" + points.map(([x, y]) => `${(1000 * x).toFixed(1)} ${(1000 - 1000 * y).toFixed(1)}`).join("L");

function trace(across, up, { colour, shape = "area" }) {
  const parts = runs(across, up);
  const closed = (run) => pathThrough([[run[0][0], 0], ...run, [run.at(-1)[0], 0]]);
  return svg(
    `g.${colour}`,
    shape === "area" && svg("path.wash", { d: parts.map(closed).join("") }),
    svg(`path.stroke.${shape}`, { d: parts.map(pathThrough).join("") }),
  );
}

function band(across, top, bottom, { colour }) {
  const edge = (values) => across.map((x, i) => [x, values ? values[i] : 0]);
  return svg(`path.band.${colour}`, { d: pathThrough([...edge(top), ...edge(bottom).reverse()]) + "Z" });
}

function addReadout(plot, across, describe) {
  const tip = el("div.tip", { "aria-live": "polite" });
  const cursor = el("div.cursor", tip);
  let current = across.length - 1;
  const show = (index) => {
    current = Math.max(0, Math.min(across.length - 1, index));
    fill(tip, describe(current));
    if (!cursor.isConnected) plot.append(cursor);
    const left = across[current] * plot.clientWidth;
    const beside = across[current] > 0.5 ? -tip.offsetWidth - 10 : 10;
    cursor.style.left = `${left}px`;
    tip.style.left = `${Math.max(-left - 40, Math.min(beside, plot.clientWidth - left - tip.offsetWidth))}px`;
  };
  plot.onpointermove = plot.onpointerdown = (event) => {
    const box = plot.getBoundingClientRect();
    const distances = across.map((x) => Math.abs(x - (event.clientX - box.left) / box.width));
    show(distances.indexOf(Math.min(...distances)));
  };
  plot.onkeydown = (event) => {
    const to = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: Infinity }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    show(to);
  };
  plot.onpointerleave = ({ pointerType }) => pointerType === "touch" || cursor.remove(); // a tap's value stays
  plot.onblur = () => cursor.remove();
}
