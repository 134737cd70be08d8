// Where the data comes from: the daemon's API, or what a report carries. Both look alike.

import { byId } from "./dom.js";

// As in app.py. The daemon hangs up on a longer upload, and a browser then shows no reply.
const MAX_BODY_BYTES = 100_000;

export const report = JSON.parse(byId("data").textContent);

/** Rejects with a message for the reader. Addresses are relative, to work under any proxy's path. */
async function api(path, options) {
  let response, data;
  try {
    response = await fetch(`api/${path}`, { ...options, signal: AbortSignal.timeout(15_000) });
    data = await response.json();
  } catch {
    throw new Error("The daemon is not answering.");
  }
  if (!response.ok) throw new Error(data.error);
  return data;
}

const daemon = {
  status: () => api("status"),
  model: () => api("model"),
  latest: (n) => api(`latest?n=${n}`),
  headlines: (topics, n) => api(`headlines?n=${n}${topics.map((id) => `&topic=${id}`).join("")}`),
  article: (id) => api(`article?${new URLSearchParams({ id })}`),
  async mix(text) {
    const body = new Blob([JSON.stringify({ text })], { type: "application/json" });
    if (body.size > MAX_BODY_BYTES) throw new Error("This text is too long: the limit is 100,000 bytes.");
    return api("mix", { method: "POST", body });
  },
};

const carried = (indexes, n) => indexes.slice(0, n).map((index) => report.articles[index]);
const file = {
  latest: async (n) => report.articles.slice(0, n),
  headlines: async (topics, n) => Object.fromEntries(topics.map((id) => [id, carried(report.headlines[id], n)])),
  async article(id) {
    const found = report.articles.find((article) => article.id === id);
    if (!found) throw new Error("This report does not include that article.");
    return found;
  },
};

export const source = report ? file : daemon;
