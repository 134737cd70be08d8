// Fetch, draw, and say plainly when what is on show is no longer live.

import { drawCards, pageOfTopics } from "./cards.js";
import { drawDetail } from "./detail.js";
import { byId, el, fill } from "./dom.js";
import { clock, counted, fullDate } from "./format.js";
import { drawFront, risingOnShow } from "./front.js";
import { drawHealth } from "./health.js";
import { drawMap } from "./map.js";
import { connectForms } from "./paste.js";
import { report, source } from "./source.js";
import { state, update, watch } from "./state.js";

const POLL_MS = 5000;
const WAITING_POLL_MS = 1500;
const N_LATEST = 12;

function draw(changes) {
  const changed = (...names) => names.some((name) => name in changes);
  document.body.classList.toggle("has-model", Boolean(state.model));
  drawWaiting();
  drawHealth();
  if (!state.model) return;
  drawFront();
  drawCards();
  if (changed("model", "range", "search", "links")) drawMap();
  if (changed("model", "latest")) drawDetail();
  if (changed("range", "search", "order", "page")) loadSoon();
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

async function loadHeadlines() {
  const topics = new Set([...risingOnShow().map((rise) => rise.topic), ...pageOfTopics().topics.map((topic) => topic.id)]);
  return { ...state.headlines, ...(topics.size ? await source.headlines([...topics], 2) : {}) };
}

let typing;
/** One request for a burst of keystrokes. If it fails, the next poll says why. */
function loadSoon() {
  clearTimeout(typing);
  typing = setTimeout(() => loadHeadlines().then((headlines) => update({ headlines }), () => {}), 200);
}

async function loadArticles() {
  const [latest, headlines] = await Promise.all([source.latest(N_LATEST), loadHeadlines()]);
  update({ latest, headlines });
}

async function refresh() {
  const status = await source.status();
  const isSame = (model) => model.model_id === state.model?.model_id && model.version === state.model.version;
  const model = status.model_id && !isSame(status) ? await source.model() : null;
  update(model && !isSame(model) ? { status, model } : { status });
  if (!status.activity) throw new Error("Redis is not answering.");
  if (status.model_id) await loadArticles();
  if (!status.kafka_up) showState("down", "No feed", "The daemon is waiting for Kafka, so no articles are arriving.");
  else if (status.model_id) showState("live", "Live");
  else showState("waiting", "Waiting");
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

/** The theme is the system's, unless the address says otherwise: a wall needs no stored state. */
function connectTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = new URLSearchParams(location.search).get("theme") ?? "";
  byId("theme").onclick = () => {
    const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = isDark ? "light" : "dark";
    history.replaceState(null, "", `?theme=${dataset.theme}${location.hash}`);
  };
}

connectTheme();
watch(draw);
if (report) {
  showState("report", `Report · ${fullDate(report.created)}`);
  update({ model: report.model });
  loadArticles();
} else {
  connectForms();
  poll();
}
