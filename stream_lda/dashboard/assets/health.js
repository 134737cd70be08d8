// Whether the model is converging, and whether the daemon is keeping up.

import { chart } from "./charts.js";
import { byId, el, empty, fill } from "./dom.js";
import { compact, countAxis, counted, percent, precise, timeAxis, whole } from "./format.js";
import { report } from "./source.js";
import { state } from "./state.js";

const STALE_SECONDS = 30;
const lastKnown = (values) => values.findLast((value) => value != null);

export function drawHealth() {
  const { model } = state;
  const facts = model && [
    counted(model.topics.length, "topic"),
    counted(model.vocabulary_size, "word"),
    `${counted(model.articles_learned, "article")} learned`,
    `version ${model.version}`,
    "convergence is drawn by articles learned",
  ];
  fill(byId("health-note"), facts?.join(" · "));
  fill(byId("gauges"), model && convergenceGauges(model.convergence), !report && activityGauges(state.status));
}

/** A figure, what it means, and its history. */
function gauge({ title, figure, meaning, ...plot }) {
  const known = plot.series.some((one) => lastKnown(one.values) != null);
  return el(
    "div.panel.gauge",
    el("h3", title),
    el("p.reading", el("b", figure ?? "–"), el("span", meaning)),
    known ? chart({ label: title, ticks: 2, ...plot }) : empty("Not measured yet."),
  );
}

function convergenceGauges(history) {
  const axis = countAxis(history.articles_learned, 5);
  const simple = (title, values, meaning) => {
    const now = lastKnown(values);
    const series = [{ label: title, values, colour: "accent" }];
    return gauge({ title, meaning, series, figure: now == null ? null : precise(now), formatY: precise, axis });
  };
  const ours = lastKnown(history.heldout_perplexity);
  const baseline = lastKnown(history.unigram_perplexity);
  const gap = `${percent(Math.abs(1 - ours / baseline))} ${ours <= baseline ? "under" : "over"}`;
  return [
    gauge({
      title: "Held-out perplexity",
      figure: ours && whole(ours),
      meaning: ours && baseline ? `${gap} the unigram baseline, ${whole(baseline)} (dashed)` : "lower is better",
      series: [
        { label: "Unigram", values: history.unigram_perplexity, colour: "plain", shape: "dashed" },
        { label: "Model", values: history.heldout_perplexity, colour: "accent", shape: "line" },
      ],
      formatY: whole,
      formatTick: compact,
      axis,
    }),
    simple("Topic change", history.topic_change, "falls as the topics settle"),
    simple("Step size", history.step_size, "the weight of new articles"),
  ];
}

function activityGauges(status) {
  const { time, rate, lag, published_last_hour: lastHour } = status?.activity ?? { time: [], rate: [], lag: [] };
  const isFresh = status?.time - time.at(-1) < STALE_SECONDS;
  // Nothing is drawn across a time in which no replica ran.
  const gaps = time.map((t, i) => (i ? t - time[i - 1] : 0));
  const usual = gaps.toSorted((a, b) => a - b)[gaps.length >> 1];
  const broken = (values) => values.flatMap((value, i) => (gaps[i] > 3 * usual ? [null, value] : [value]));
  const x = broken(time).map((t, i, all) => t ?? (all[i - 1] + all[i + 1]) / 2);
  const one = (title, values, meaning) =>
    gauge({
      title,
      meaning,
      figure: isFresh ? compact(values.at(-1)) : null,
      axis: time.length && timeAxis(x, 3),
      series: [{ label: title, values: broken(values), colour: "accent" }],
      formatY: compact,
    });
  const hourly = lastHour == null ? "" : `, and ${compact(lastHour)} in the last hour`;
  return [one("Throughput", rate, `articles a second${hourly}`), one("Lag", lag, "articles waiting in Kafka")];
}
