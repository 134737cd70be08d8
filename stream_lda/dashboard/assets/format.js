// Numbers and times as people read them.

const HOUR = 3600;
const DAY = 24 * HOUR;
const formatter = (options) => new Intl.NumberFormat("en", options).format;

export const whole = formatter({ maximumFractionDigits: 0 });
export const precise = formatter({ maximumSignificantDigits: 2 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const counted = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;

export function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(100 * share).toFixed(share >= 0.0995 || share === 0 ? 0 : 1)}%`;
}

const styled = (options) => {
  const style = new Intl.DateTimeFormat("en-GB", options);
  return (seconds) => style.format(seconds * 1000);
};
const CLOCK = { hour: "2-digit", minute: "2-digit" };
const DATE = { day: "numeric", month: "short" };
export const clock = styled(CLOCK);
export const fullDate = styled({ ...DATE, year: "numeric" });
export const fullTime = styled({ ...DATE, year: "numeric", ...CLOCK });

// Each way of writing a time, after the least span of an axis that it suits.
const TIME_STYLES = [
  [200 * DAY, styled({ month: "short", year: "numeric" })],
  [6 * DAY, styled(DATE)],
  [20 * HOUR, styled({ ...DATE, ...CLOCK })],
  [HOUR / 6, clock],
  [0, styled({ ...CLOCK, second: "2-digit" })],
];

export function timeStyle(times) {
  const span = times.at(-1) - times[0];
  return TIME_STYLES.find(([least]) => span >= least)[1];
}

/** "5 min ago" within a day of `now`; otherwise, or with no `now`, the date. */
export function ago(seconds, now) {
  if (!seconds) return "";
  const age = now - seconds;
  if (!(age > -HOUR && age < DAY)) return fullDate(seconds);
  if (age < 60) return "just now";
  return age < HOUR ? `${Math.floor(age / 60)} min ago` : `${Math.floor(age / HOUR)} h ago`;
}
