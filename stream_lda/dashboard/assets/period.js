// Choosing a period, and the search box beside it.

import { byId, fill, segments } from "./dom.js";
import { DAY, HOUR, dateRange, endOfDay, fullTime, startOfDay } from "./format.js";
import { report } from "./source.js";
import { state, update } from "./state.js";

const RANGE_LABELS = { now: report ? "Last day" : "Now", week: "Week", month: "Month", year: "Year", all: "All" };
const RANGE_DAYS = { now: 7, week: 7, month: 30, year: 365, all: Infinity };

const isDated = () => state.model.timelines.at(-1)?.axis !== "articles" || !report;

function chosenRange() {
  if (!isDated()) return "all";
  if (state.from || state.to) return null;
  return Object.hasOwn(RANGE_DAYS, state.range) ? state.range : report || state.search.trim() ? "all" : "now";
}

/**
 * A period runs from `start` up to `end`, and a range counts back from the `last` article. Stories
 * are counted from `storiesStart`: "now" is the last day's stories beside the last week's topics.
 */
export function chosenPeriod(latest) {
  const range = chosenRange();
  const history = state.model.timelines.at(-1)?.span[1];
  const last = (report ? history : latest[0]?.published_at) ?? history ?? 0;
  const bound = (time, none) => (Number.isNaN(time) ? none : time);
  // A whole hour, so that the daemon can give successive polls the same reply.
  const start = range ? HOUR * Math.floor((last - DAY * RANGE_DAYS[range]) / HOUR) : bound(startOfDay(state.from), -Infinity);
  const end = range ? Infinity : bound(endOfDay(state.to), Infinity);
  return { range, start, end, last, storiesStart: range === "now" ? last - DAY : start };
}

export function drawPeriod() {
  const { period, timeline, latest } = state;
  const choose = (range) => update({ range, from: "", to: "", stories: 0 });
  fill(byId("ranges"), isDated() && segments(RANGE_LABELS, chosenRange(), choose));
  byId("dates").hidden = !isDated();
  for (const name of ["search", "from", "to"]) {
    if (byId(name).value !== state[name] && (name === "search" || document.activeElement !== byId(name))) byId(name).value = state[name];
  }
  if (!period || !isDated()) return;
  const asOf = period.end === Infinity && latest.length && `As of the last article, ${fullTime(period.last)}`;
  fill(byId("view-note"), period.start >= period.end ? "The period ends before it starts." : asOf || (timeline && dateRange(...timeline.span)));
}

byId("search").oninput = ({ target }) => update({ search: target.value, page: 0, stories: 0 });
for (const name of ["from", "to"]) {
  // A year that is still being typed starts with 0.
  byId(name).onchange = ({ target }) => target.value.startsWith("0") || update({ [name]: target.value, range: "", stories: 0 });
}

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  byId("search").focus();
});
