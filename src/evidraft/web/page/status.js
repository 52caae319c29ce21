// The line at the top: who is reviewing, what waits, and what the model is doing.

import { get } from "./api.js";
import { byId } from "./dom.js";

export async function refreshStatus() {
  const line = byId("status");
  try {
    const status = await get("/status");
    line.textContent = line.title = [
      `${status.waiting} waiting`,
      `${status.signed} signed`,
      status.model ? `model ${status.model}` : "no model yet",
      learningNote(status),
      status.reviewer,
    ]
      .filter(Boolean)
      .join("  ·  ");
    dispatchEvent(new CustomEvent("status", { detail: status }));
  } catch (refusal) {
    line.textContent = refusal.message;
    dispatchEvent(new CustomEvent("no-status", { detail: refusal }));
  }
}

function learningNote({ learning, failure, reports_to_update: toGo }) {
  if (learning) return "learning…";
  if (failure) return `could not learn: ${failure}`;
  return toGo ? `learns after ${toGo} more` : "";
}
