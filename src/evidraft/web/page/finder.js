// Finding a keyword by typing, or adding one.

import { post } from "./api.js";
import { choose } from "./chooser.js";
import { chance } from "./dom.js";

const SHOWN = 8;
const NEAR = 0.5; // the share of their letter pairs that a slip and its keyword have in common
const GROUPS = ["finding", "anatomy", "region", "modality", "plane", "technique"];

/** Resolves to { name, shifted }, or to null if the reviewer leaves. */
export async function findKeyword(keywords, hint) {
  const chosen = await choose({ prompt: "Type a keyword", hint, optionsFor: (typed) => optionsFor(keywords, typed) });
  if (!chosen?.newGroup) return chosen;
  const { name } = await post("/keywords", { name: chosen.name, group: chosen.newGroup });
  return { ...chosen, name };
}

function optionsFor(keywords, typed) {
  const wanted = plain(typed);
  const matches = best(keywords, (term) => (term === wanted) + term.startsWith(wanted) + term.includes(wanted), 1);
  const found = matches.length ? matches : best(keywords, (term) => likeness(term, wanted), NEAR);
  const known = found.map(({ name, role, group, probability }) => {
    return { name, label: name, note: `${role ?? group} ${chance(probability)}`, isDoubtful: !matches.length };
  });
  const isNew = typed && !matches.some((keyword) => termsOf(keyword).includes(wanted));
  const groups = isNew ? GROUPS.slice(0, found.length ? 2 : undefined) : [];
  const label = `Add “${typed}” to the workspace`;
  return [...known, ...groups.map((newGroup) => ({ name: typed, newGroup, label, note: newGroup, isDoubtful: true }))];
}

const plain = (text) => text.toLowerCase().replaceAll("-", " ");
const termsOf = ({ name, synonyms }) => [name, ...synonyms].map(plain);

function best(keywords, closeness, least) {
  return keywords
    .map((keyword) => ({ ...keyword, score: Math.max(...termsOf(keyword).map(closeness)) }))
    .filter(({ score }) => score >= least)
    .sort((a, b) => b.score - a.score || (b.probability ?? 0) - (a.probability ?? 0))
    .slice(0, SHOWN);
}

/** The share of the typed letter pairs that the term has. */
function likeness(term, typed) {
  const pairs = [...typed.slice(1)].map((_, at) => typed.slice(at, at + 2));
  return pairs.filter((pair) => term.includes(pair)).length / Math.max(3, pairs.length);
}
