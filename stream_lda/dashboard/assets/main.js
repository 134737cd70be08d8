// Fetch, draw, and say plainly when what is on show is no longer live.

import { connectAddress, readAddress } from "./address.js";
import { drawCards } from "./cards.js";
import { drawDetail } from "./detail.js";
import { byId, el, fill } from "./dom.js";
import { chooseZone, clock, counted, fullDate } from "./format.js";
import { drawFront } from "./front.js";
import { drawHealth } from "./health.js";
import { drawMap } from "./map.js";
import { connectForms } from "./paste.js";
import { chosenPeriod, drawPeriod } from "./period.js";
import { report, source } from "./source.js";
import { state, update, watch } from "./state.js";

const POLL_MS = 5000;
const WAITING_POLL_MS = 1500;
const TYPING_MS = 250;
const N_LATEST = 24;

function draw(changes) {
  const changed = (...names) => names.some((name) => name in changes);
  document.body.classList.toggle("has-model", Boolean(state.model));
  document.documentElement.dataset.theme = state.theme;
  drawWaiting();
  drawHealth();
  if (!state.model) return;
  drawPeriod();
  drawFront();
  drawCards();
  if (changed("model", "news", "links")) drawMap();
  if (changed("model", "news")) drawDetail();
  if (changed("range", "from", "to", "search")) loadSoon("search" in changes ? TYPING_MS : 0);
}

function drawWaiting() {
  byId("waiting").hidden = Boolean(state.model) || !state.status;
  const lacking = state.status?.articles_lacking;
  fill(
    byId("waiting"),
    el("h2", "Waiting for the first model"),
    el("p", lacking > 0 ? `It needs ${counted(lacking, "more article")}.` : "Topics will appear as soon as the learner publishes it."),
    el("p.note", "To start from an archive instead, run ", el("code", "stream-lda train"), "."),
  );
}

function showState(kind, label, notice = "") {
  document.body.dataset.state = kind;
  fill(byId("state"), label);
  fill(byId("notice"), notice);
  byId("notice").hidden = !notice;
}

let typing;
/** One request for a burst of keystrokes. If it fails, the next poll says why. */
function loadSoon(delay) {
  clearTimeout(typing);
  typing = setTimeout(() => loadNews().catch(() => {}), delay);
}

const viewKey = () => JSON.stringify([state.range, state.from, state.to, state.search]);

async function loadNews() {
  const asked = viewKey();
  const latest = await source.latest(N_LATEST);
  chooseZone(latest);
  const period = chosenPeriod(latest);
  const text = state.search.trim();
  const [news, found] = await Promise.all([source.news(period), text ? source.search(period, text) : null]);
  if (asked !== viewKey()) return;
  const isFirst = !state.period;
  update({ latest, period, news, found });
  if (isFirst) byId(location.hash.slice(1))?.scrollIntoView(); // it was not there when the page opened
}

async function refresh() {
  const status = await source.status();
  const isSame = (model) => model.model_id === state.model?.model_id && model.version === state.model.version;
  const model = status.model_id && !isSame(status) ? await source.model() : null;
  update(model && !isSame(model) ? { status, model } : { status });
  if (!status.activity) throw new Error("Redis is not answering.");
  if (status.model_id) await loadNews();
  if (!status.kafka_up) showState("down", "No feed", "The daemon is waiting for Kafka, so no articles are arriving.");
  else if (!status.model_id) showState("waiting", "Waiting");
  else if (!status.scoring) showState("down", "Not scoring", "No scorer is running, so new articles wait in Kafka and are missing here.");
  else if (!status.learning) showState("waiting", "Not learning", "No learner is running. Articles are scored, but the topics stand still.");
  else showState("live", "Live");
}

async function poll() {
  let lastLive = null;
  for (;;) {
    try {
      await refresh();
      lastLive = Date.now() / 1000;
    } catch ({ message }) {
      const since = lastLive ? ` This page was last up to date at ${clock(lastLive)}.` : "";
      showState("down", "Disconnected", `${message}${since} Trying again.`);
    }
    await new Promise((wake) => setTimeout(wake, state.model ? POLL_MS : WAITING_POLL_MS));
    if (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
  }
}

byId("theme").onclick = () => {
  const isDark = state.theme ? state.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  update({ theme: isDark ? "light" : "dark" });
};

watch(draw);
update(readAddress());
connectAddress();
if (report) {
  showState("report", `Report · ${fullDate(report.created)}`);
  update({ model: report.model });
  loadNews();
} else {
  connectForms();
  poll();
}
