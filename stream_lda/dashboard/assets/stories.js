// What is breaking, and what is big. A story's figure and its chart come from the same times.

import { histogram } from "./charts.js";
import { byId, el, empty, fill } from "./dom.js";
import { DAY, HOUR, counted, dateRange, fullDate, fullTime, whole } from "./format.js";
import { articleLink, storyHref, topicLink } from "./parts.js";
import { within } from "./source.js";
import { colourOf, mainTopic, matchingTopics, nameOf, state, update } from "./state.js";
import { labelOf } from "./timeline.js";

const N_RISING = 4;
const N_BIGGEST = 6;
const N_MORE = 10;
const MIN_BARS = 6;
const MAX_BARS = 24;

/** The articles that `n` of a story's times stand for: a very large story has only a sample. */
const articlesOf = (story, n) => Math.round((n * story.size) / story.times.length);

/** A story's articles over time, at `times`. */
export function course(story, times) {
  const [first, last] = [times[0], times.at(-1)];
  const unit = times.every((time) => time % DAY === 0) ? DAY : HOUR / 12;
  const width = unit * Math.ceil((last - first + 1) / (unit * MAX_BARS));
  const length = Math.max(MIN_BARS, Math.floor((last - first) / width) + 1);
  const counts = Array(length).fill(0);
  for (const time of times) counts[length - 1 - Math.floor((last - time) / width)]++;
  const ends = [last - (length - 1) * width, last].map(length * width < 2 * DAY ? fullTime : fullDate);
  const bars = histogram(counts.map((n) => articlesOf(story, n)), colourOf(story.topic));
  return el("div.course", bars, el("p", ends.map((text) => el("span", text.replace(/ \d{4}(?=,)/, "")))));
}

/** The story's most telling headline in the period, or else any that it has there. */
function leadOf(story, period) {
  const isInside = (article) => within(period, article.published_at);
  const lead = story.headlines.find(isInside) ?? state.news.articles.find((one) => one.story === story.id && isInside(one)) ?? story.headlines[0];
  return lead && articleLink(lead);
}

const storyLink = (story) => el("a.story", { href: storyHref(story.id), dir: "auto" }, story.label || "Untitled");

export function drawStories() {
  if (!state.period) return;
  const period = { start: state.period.storiesStart, end: state.period.end };
  const isNow = state.period.range === "now";
  if (state.found) drawFoundTopics();
  else drawRising(period, isNow);
  drawBiggest(period, isNow);
}

function drawRising(period, isNow) {
  const card = (story) => {
    const times = story.times.filter((time) => time && time < period.end);
    return el(
      "li",
      el("h3", storyLink(story)),
      leadOf(story, period),
      el("p.note", el("b", counted(articlesOf(story, times.length), "article")), ` · rose ${fullTime(story.rising_at)}`),
      course(story, times),
    );
  };
  const risen = state.news.stories.filter((story) => story.rising_at && within(period, story.rising_at));
  const cards = risen.sort((a, b) => b.rising_at - a.rising_at || b.size - a.size).slice(0, N_RISING).map(card);
  fill(byId("rising-title"), isNow ? "Breaking" : "Last to break");
  fill(byId("rising-note"), "Stories that gathered articles unusually fast");
  fill(byId("rising-list"), cards.length ? cards : empty(`No story has broken in ${isNow ? "the last 24 hours" : "this period"}.`, "li"));
}

function drawFoundTopics() {
  const topics = matchingTopics().slice(0, N_RISING);
  const articles = Map.groupBy(state.found.articles, mainTopic);
  const card = (topic) => {
    const here = labelOf(topic, articles.get(topic.id))?.name;
    return el("li", el("h3", topicLink(topic.id)), here && here !== nameOf(topic.id) && el("p.note", "In the articles found: ", el("bdi", here)));
  };
  fill(byId("rising-title"), "Topics found");
  fill(byId("rising-note"));
  fill(byId("rising-list"), topics.length ? topics.map(card) : empty("No topic uses that.", "li"));
}

function drawBiggest(period, isNow) {
  const { found, news } = state;
  const mentions = Map.groupBy(found?.articles ?? [], (article) => article.story);
  const ranked = (found ?? news).stories
    .map((story) => ({ story, n: articlesOf(story, story.times.filter((time) => within(period, time)).length), fit: mentions.get(story.id)?.length ?? 0 }))
    .filter(({ n }) => n)
    .sort((a, b) => b.fit - a.fit || b.n - a.n || b.story.times.at(-1) - a.story.times.at(-1));
  const row = ({ story, n }) => {
    const dates = story.times[0] && dateRange(story.times[0], story.times.at(-1));
    const note = [dates, n < story.size && `${whole(story.size)} in all`].filter(Boolean).join(" · ");
    return el("li", el("span.size", whole(n)), storyLink(story), leadOf(story, period), el("p.when", note));
  };
  const length = Math.max(N_BIGGEST, state.stories);
  const none = found ? "No story in this period has that." : "No story has two articles in this period.";
  fill(byId("big-title"), found ? "Stories found" : "Biggest stories");
  fill(byId("big-note"), isNow ? "Articles in the last 24 hours" : "Articles in this period");
  fill(byId("big-list"), ranked.length ? ranked.slice(0, length).map(row) : empty(none, "li"));
  fill(byId("more"), ranked.length > length && el("button", { "data-key": "more", onclick: showMore }, "More stories"));
}

const showMore = () => update({ stories: Math.max(N_BIGGEST, state.stories) + N_MORE });
