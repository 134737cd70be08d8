// Numbers and times as people read them.

export const HOUR = 3600;
export const DAY = 24 * HOUR;
const YEAR = 365 * DAY;
const formatter = (options) => new Intl.NumberFormat("en", options).format;

export const whole = formatter({ maximumFractionDigits: 0 });
export const precise = formatter({ maximumSignificantDigits: 2 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const counted = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;

export function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(100 * share).toFixed(share >= 0.0995 || share === 0 ? 0 : 1)}%`;
}

// A date with no time of day is stored as midnight UTC, so a feed of those is shown in UTC.
let datesOnly = false;
export const chooseZone = (articles) => (datesOnly = articles.length > 0 && articles.every((one) => one.published_at % DAY === 0));

const styled = (options, isLocal) => {
  const [local, utc] = [undefined, "UTC"].map((timeZone) => new Intl.DateTimeFormat("en-GB", { ...options, timeZone }));
  return (seconds) => (datesOnly && !isLocal ? utc : local).format(seconds * 1000);
};
const CLOCK = { hour: "2-digit", minute: "2-digit" };
const DATE = { day: "numeric", month: "short" };
export const clock = styled(CLOCK, true);
export const fullDate = styled({ ...DATE, year: "numeric" });
const dateAndClock = styled({ ...DATE, year: "numeric", ...CLOCK });
export const fullTime = (seconds) => (datesOnly ? fullDate : dateAndClock)(seconds);
export const dateRange = (start, end) => [...new Set([start, end].map(fullDate))].join(" to ");

const inFigures = styled({ day: "2-digit", month: "2-digit", year: "numeric" });
export const isoDate = (seconds) => inFigures(seconds).split("/").reverse().join("-");
export const startOfDay = (date) => Date.parse(`${date}T00:00:00${datesOnly ? "Z" : ""}`) / 1000;
export const endOfDay = (date) => Date.parse(`${date}T24:00:00${datesOnly ? "Z" : ""}`) / 1000;

const dayAndMonth = styled(DATE, true);
const dayAndClock = styled({ ...DATE, ...CLOCK });
const monthAndYear = styled({ month: "short", year: "numeric" }, true);
const clockAndSeconds = styled({ ...CLOCK, second: "2-digit" }, true);

/** 0 and the multiples of a round step, up to the first that reaches `top`: about `count`. */
export function roundSteps(top, count) {
  const rough = (top > 0 ? top : count) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  return Array.from({ length: Math.max(1, Math.ceil(top / step - 1e-9)) + 1 }, (_, i) => i * step);
}

// A horizontal axis is {x, describe, ticks}: its points, how to write one, and [value, label] pairs.

export function countAxis(x, nTicks) {
  const ticks = roundSteps(x.at(-1), nTicks).map((n) => [n, compact(n)]);
  return { x, ticks, describe: (n) => `article ${whole(n)}` };
}

const CLOCK_STEPS = [1, 5, 15, 30, 60, 120, 300, 900, 1800, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR];

/** Its ticks fall on the reader's clock and calendar. */
export function timeAxis(x, nTicks) {
  const span = x.at(-1) - x[0];
  const describe = span > 2 * YEAR ? monthAndYear : span > 14 * DAY || (datesOnly && span >= DAY) ? fullDate : span > HOUR ? dayAndClock : clockAndSeconds;
  const rough = span / nTicks;
  const start = new Date(1000 * x[0]);
  const [year, month, day] = [start.getFullYear(), start.getMonth(), start.getDate()];
  let tick;
  if (rough > YEAR / 2) {
    const years = Math.ceil(rough / YEAR);
    tick = (i) => [new Date(year + i * years, 0), styled({ year: "numeric" }, true)];
  } else if (rough > 20 * DAY) {
    const months = [1, 2, 3, 6].find((n) => n * 31 * DAY >= rough);
    tick = (i) => [new Date(year, month - (month % months) + i * months), monthAndYear];
  } else if (rough > 12 * HOUR) {
    tick = (i) => [new Date(year, month, day + i * Math.ceil(rough / DAY)), dayAndMonth];
  } else {
    const step = CLOCK_STEPS.find((seconds) => seconds >= rough);
    const first = Math.floor((x[0] - new Date(year, month, day) / 1000) / step);
    tick = (i) => [new Date(year, month, day, 0, 0, (first + i) * step), step < 60 ? clockAndSeconds : clock];
  }
  const ticks = Array.from({ length: 2 * nTicks }, (_, i) => tick(i));
  return { x, describe, ticks: ticks.map(([date, style]) => [date / 1000, style(date / 1000)]) };
}

/** "5 min ago" within a day of `now`; otherwise, or with no `now`, the date. */
export function ago(seconds, now) {
  if (!seconds) return "";
  const age = now - seconds;
  if (datesOnly || !(age > -HOUR && age < DAY)) return fullDate(seconds);
  if (age < 60) return "just now";
  return age < HOUR ? `${Math.floor(age / 60)} min ago` : `${Math.floor(age / HOUR)} h ago`;
}
