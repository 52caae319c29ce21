// How the model and the work are getting on.

import { get, post } from "./api.js";
import { chart } from "./chart.js";
import { byId, element, percent, toast, when } from "./dom.js";
import { refreshStatus } from "./status.js";

const score = (value) => value?.toFixed(2) ?? "";

export async function enter() {
  const { versions, periods } = await get("/progress");
  // A version that was trained from scratch is first scored when an update is compared with it.
  const qualityOf = ({ number, record }) =>
    record.quality ?? versions.find((other) => other.record.parent === number)?.record.parent_quality;
  const byVersion = (key) => versions.filter((v) => v.record.promoted).map((v) => [v.number, qualityOf(v)?.[key]]);
  const byReports = (key) => periods.map((period) => [period.reports, period[key]]);
  const reviews = { axis: "reports signed", empty: "Shown once reports are signed here." };
  byId("charts").replaceChildren(
    chart(
      {
        title: "Quality on held-out patients",
        axis: "model version",
        format: score,
        top: 1,
        empty: "Shown after the first update.",
      },
      { name: "keyword F1", points: byVersion("f1") },
      { name: "draft ROUGE-L", points: byVersion("rouge_l") },
    ),
    chart(
      { ...reviews, title: "Time per case", format: (seconds) => `${Math.round(seconds)} s` },
      { name: "median", points: byReports("seconds") },
    ),
    chart(
      { ...reviews, title: "Draft kept", format: percent, top: 1 },
      { name: "of its words", points: byReports("kept") },
    ),
  );
  byId("versions").replaceChildren(...versions.toReversed().map((version) => row(version, qualityOf(version))));
}

function row({ number, live, record }, quality) {
  const use = element("button", { class: "quiet", onclick: () => rollBack(number) }, "Make live");
  const outcome = record.promoted ? record.reason : `refused: ${record.reason}`;
  const state = live ? element("span", { class: "tag live" }, "live") : use;
  const cells = [
    number,
    when(record.created),
    record.cases,
    score(quality?.f1),
    score(quality?.rouge_l),
    outcome,
    state,
  ];
  return element(
    "tr",
    {},
    cells.map((cell) => element("td", {}, cell)),
  );
}

async function rollBack(version) {
  await post("/rollback", { version });
  toast(`Model ${version} is live.`);
  await Promise.all([refreshStatus(), enter()]);
}

export const actionFor = () => null;

byId("learn").onclick = () => post("/learn").then(refreshStatus);
addEventListener("status", ({ detail: { learning } }) => {
  const hasEnded = byId("learn").disabled && !learning;
  Object.assign(byId("learn"), { disabled: learning, textContent: learning ? "Learning…" : "Learn now" });
  if (hasEnded && !byId("progress").hidden) enter();
});
