// The address holds what the reader chose, so that a link, a reload and Back give the same view.

import { CHOICES, state, update, watch } from "./state.js";

export function readAddress() {
  const given = new URLSearchParams(location.search);
  const read = (text, usual) => (typeof usual === "number" ? Number(text) || usual : (text ?? usual));
  return Object.fromEntries(Object.entries(CHOICES).map(([name, usual]) => [name, read(given.get(name), usual)]));
}

export function connectAddress() {
  let lastChanged = "";
  watch((changes) => {
    const before = readAddress();
    const changed = Object.keys(CHOICES).filter((name) => name in changes && state[name] !== before[name]);
    if (!changed.length) return;
    const chosen = Object.keys(CHOICES).filter((name) => state[name] !== CHOICES[name]);
    const address = new URL(location);
    address.search = new URLSearchParams(chosen.map((name) => [name, state[name]]));
    address.hash = "";
    // All the keystrokes of one search are one step back.
    const isTyping = changed[0] === "search" && lastChanged === "search" && before.search && state.search;
    history[isTyping ? "replaceState" : "pushState"](null, "", address);
    lastChanged = changed[0];
  });
  addEventListener("popstate", () => {
    lastChanged = "";
    update(Object.fromEntries(Object.entries(readAddress()).filter(([name, value]) => value !== state[name])));
  });
}
