// Changes to a list of answers. A keyword may be confirmed several times, each time as a finding of its own.

// One qualifier of each kind holds at a time.
export const QUALIFIERS = [
  { l: "left", r: "right", b: "bilateral" },
  { m: "mild", o: "moderate", v: "severe", s: "small", x: "large" },
  { p: "possible" },
];
const SIZE = /^\d[\d.,\sx×]*[cm]m$/i;

/** A yes replaces a no, a bare yes, and a yes to a keyword that it excludes. Any other reply replaces all. */
export function withAnswer(answers, answer, rivals = []) {
  const { keyword, reply } = answer;
  const isDetailed = (other) => other.reply === "yes" && other.qualifiers.length > 0;
  const stays = (other) =>
    other.keyword === keyword
      ? reply === "yes" && isDetailed(other) && String(other.qualifiers) !== String(answer.qualifiers)
      : !(reply === "yes" && other.reply === "yes" && rivals.includes(other.keyword));
  return [...answers.filter(stays), ...(reply ? [answer] : [])];
}

export const has = (qualifiers, word) => qualifiers.some((own) => own === word || own.startsWith(`${word} `));

/** With the word added in the place of its rivals, or taken off if it was there. */
export function toggled(qualifiers, word) {
  const rivals = QUALIFIERS.map(Object.values).find((kind) => kind.includes(word)) ?? [word];
  const without = (own) =>
    rivals.reduce((rest, rival) => (has([rest], rival) ? rest.slice(rival.length + 1) : rest), own);
  const others = qualifiers.map(without).filter(Boolean);
  return has(qualifiers, word) ? others : [...others, word];
}

export const sized = (qualifiers, size) => [...qualifiers.filter((own) => !SIZE.test(own)), size];

/** "1,5 cm" is one size. */
export const split = (text) =>
  text
    .split(/(?<!\d),|,(?!\d)/)
    .map((part) => part.trim())
    .filter(Boolean);
