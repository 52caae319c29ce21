// A report's headings and sentences, as places in its text.

const HEADING = /^[A-Z][A-Z ]{2,20}:/gmu;
const SENTENCE = /\S(?:[^.!?\n]|[.!?](?=\S))*[.!?]?/gu;

const placeOf = (match) => ({ start: match.index, end: match.index + match[0].length, text: match[0] });

export const headingsOf = (text) => [...text.matchAll(HEADING)].map(placeOf);

export function sentencesOf(text) {
  return [...text.replace(HEADING, (heading) => " ".repeat(heading.length)).matchAll(SENTENCE)].map(placeOf);
}

/** How many characters two texts share at their starts, and then at their ends. */
export function common(one, other) {
  const shorter = Math.min(one.length, other.length);
  let [start, end] = [0, 0];
  while (start < shorter && one[start] === other[start]) start++;
  while (start + end < shorter && one.at(-1 - end) === other.at(-1 - end)) end++;
  return { start, end };
}

/** The spans of one text, carried over to what has been typed since. Those in the changed stretch are dropped. */
export function moved(spans, before, after) {
  const [old, now] = [[...before], [...after]];
  const { start, end } = common(old, now);
  const shift = now.length - old.length;
  return spans.flatMap((span) => {
    if (span.end <= start) return [span];
    return span.start >= old.length - end ? [{ start: span.start + shift, end: span.end + shift }] : [];
  });
}
