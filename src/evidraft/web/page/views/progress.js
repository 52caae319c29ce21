// How the model and the work are getting on.

import { get, post } from "../api.js";
import { button, byId, element, percent, tableRow, toast, when } from "../dom.js";
import { refreshStatus } from "../status.js";
import { chart } from "./chart.js";

const score = (value) => value?.toFixed(2) ?? "";

export async function enter() {
  const { versions, periods, recent } = await get("/progress");
  const live = versions.find((version) => version.live);
  const used = versions.filter((version) => version.record.promoted || version.live);
  const byVersion = (name, key) => {
    const points = used.map(({ number, record }) => [number, record.quality?.[key]]);
    return { name, points, headline: live?.record.quality?.[key] };
  };
  const byReports = (name, key) => {
    return { name, points: periods.map((period) => [period.reports, period[key]]), headline: recent?.[key] };
  };
  const quality = { axis: "model version", format: score, top: 1, empty: "Shown after the first update." };
  const reviews = { axis: "reports signed", empty: "Shown once reports are signed here." };
  byId("charts").replaceChildren(
    chart(
      { ...quality, title: `Held-out quality${live ? ` of model ${live.number}` : ""}` },
      byVersion("keyword F1", "f1"),
      byVersion("draft ROUGE-L", "rouge_l"),
    ),
    chart(
      { ...reviews, title: "Time per case", format: (seconds) => `${Math.round(seconds)} s` },
      byReports("median of recent reports", "seconds"),
    ),
    chart({ ...reviews, title: "Draft kept", format: percent, top: 1 }, byReports("of recent drafts’ words", "kept")),
  );
  byId("versions").replaceChildren(...versions.toReversed().map(row));
}

function row({ number, live, record: { created, cases, quality, promoted, reason } }) {
  const state = live ? element("span", { class: "tag live" }, "live") : button("Make live", () => rollBack(number));
  const outcome = promoted ? reason : `refused: ${reason}`;
  return tableRow([
    number,
    when(created),
    cases,
    score(quality?.f1),
    score(quality?.rouge_l),
    quality?.keys?.toFixed(0),
    outcome,
    state,
  ]);
}

async function rollBack(version) {
  await post("/rollback", { version });
  toast(`Model ${version} is live.`);
  await Promise.all([refreshStatus(), enter()]);
}

function showLearning(isLearning) {
  Object.assign(byId("learn"), { disabled: isLearning, textContent: isLearning ? "Learning…" : "Learn now" });
}

byId("learn").onclick = async () => {
  await post("/learn");
  showLearning(true);
  byId("learned").textContent = "";
  await refreshStatus();
};
addEventListener("status", ({ detail: { learning, outcome, failure } }) => {
  const hasEnded = byId("learn").disabled && !learning;
  showLearning(learning);
  if (!hasEnded) return;
  byId("learned").textContent = outcome ?? failure ?? "";
  if (!byId("progress").hidden) enter();
});
