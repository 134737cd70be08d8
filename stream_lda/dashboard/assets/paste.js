// The topic mix of a pasted text, and the way to that of an article by its id.

import { byId, empty, fill } from "./dom.js";
import { articleHref, topicMix } from "./parts.js";
import { source } from "./source.js";

export function connectForms() {
  byId("paste-form").onsubmit = async (event) => {
    event.preventDefault();
    const mix = source.mix(byId("text").value.toWellFormed());
    fill(byId("mix"), await mix.then(topicMix, ({ message }) => empty(message)));
    byId("mix").scrollIntoView({ block: "nearest" });
  };
  byId("lookup-form").onsubmit = (event) => {
    event.preventDefault();
    location.hash = articleHref(byId("article-id").value.trim());
  };
}
