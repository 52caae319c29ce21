"""The page in Chromium: from a key going down to the frame that shows its outcome."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.reviewing import prepared
from benchmarks.study import write_study
from benchmarks.timing import Row
from tests.web.serving import ok, serving

SLICES, SCROLLED = 3000, 300
KEY_REPEAT = 33  # ms
WATCH = """(name) => {
  const shown = () => document.getElementById("readout").textContent;
  const before = shown();
  const isDone = {
    answer: () => document.getElementById("review").dataset.state === "editing",
    slice: () => shown() !== before,
  }[name];
  window.waited = new Promise((resolve) => {
    const check = (t0) => requestAnimationFrame(() => (isDone() ? resolve(performance.now() - t0) : check(t0)));
    addEventListener("keydown", ({ timeStamp }) => check(timeStamp), { once: true });
  });
}"""


def run(scratch: Path) -> Iterator[Row]:
    workspace, _ = prepared(scratch, 50)
    write_study(scratch / "study", SLICES)
    workspace.import_cases(scratch / "study")
    with serving(workspace.path, "--learn-every=0") as server, sync_playwright() as playwright:
        page, client = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), server.client()
        page.goto(server.address)
        while ok(client.get("/api/status"))["unscored"]:
            page.wait_for_timeout(1000)
        refs = {case["id"]: case["ref"] for case in ok(client.get("/api/cases?signed=false"))}
        study, times = refs.pop("2.25.1"), []
        for ref in list(refs.values())[:10]:
            visit(page, server.origin, ref)
            page.keyboard.press("a")
            times += [wait(page, key, "answer", 200) for key in "ynnynnnn"]
        yield from figures("answer to report", times)
        visit(page, server.origin, study)
        times = [wait(page, "ArrowRight", "slice", KEY_REPEAT) for _ in range(SCROLLED)]
        yield from figures(f"next of {SLICES:,} slices", times)


def visit(page: Page, origin: str, ref: str) -> None:
    page.goto(f"{origin}/#review/{ref}")
    page.wait_for_selector(f"#sheet[data-ref='{ref}'] #readout:not(:empty)")


def wait(page: Page, key: str, outcome: str, pause: int) -> float:
    page.wait_for_timeout(pause)
    page.evaluate(WATCH, outcome)
    page.keyboard.press(key)
    return page.evaluate("() => window.waited")


def figures(name: str, times: Sequence[float]) -> Iterator[Row]:
    for label, share in (("median", 0.5), ("95th percentile", 0.95)):
        yield Row(f"{name}: {label}", float(np.quantile(times, share)), unit="ms")
