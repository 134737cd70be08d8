// Matching what a reader typed. Case, accents and punctuation do not matter, and words match whole.

// A word, or one character of a script that is written without spaces. As in search.py.
const WORD = /[\u0e00-\u0e7f\u3040-\u9fff]|[[\p{L}\p{N}]--[\u0e00-\u0e7f\u3040-\u9fff]]+/gv;

/** The words of a text, each between spaces. */
export const fold = (text) => ` ${(text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(WORD) ?? []).join(" ")} `;

export const queryParts = (text) => text.split(/[\s,]+/).map(fold).filter((part) => part.trim());

/** A test of whether a folded text has every part of the query. */
export function matcher(query) {
  const parts = queryParts(query);
  return (text) => parts.length > 0 && parts.every((part) => text.includes(part));
}

export const textOf = (article) => (article.text ??= fold(`${article.title} ${article.phrases.join(" ")}`));
