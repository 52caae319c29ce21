"""How the time and memory of training and drafting grow with the cases, and with the keywords."""

import resource
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.timing import Row, seconds
from benchmarks.wide import wide_workspace
from evidraft import Settings, Workspace
from evidraft.learning import loop

ARCHIVES = ((1_000, 50), (10_000, 50), (10_000, 2_000))  # cases and keywords
DRAFTED_SHARE = 0.2


def run(scratch: Path) -> Iterator[Row]:
    for count, keywords in ARCHIVES:
        workspace = wide_workspace(scratch / f"{count}-{keywords}", count, keywords)
        alone = [sys.executable, "-m", __name__, workspace.path]  # so that the memory is training's own
        time, memory = map(float, subprocess.run(alone, check=True, stdout=subprocess.PIPE).stdout.split())
        yield Row(f"training, one epoch: {count:,} cases, {keywords:,} keywords", time)
        yield Row("its peak memory", memory, unit="GB")
        cases = workspace.cases()[: int(count * DRAFTED_SHARE)]
        workspace.draft(cases[0])
        yield Row(f"drafting {len(cases):,} of them", seconds(lambda: sum(1 for _ in workspace.iter_drafts(cases))))  # noqa: B023


if __name__ == "__main__":
    loop.FEWEST_STEPS = 1  # a small archive would get more epochs
    brief = {name: replace(getattr(Settings, name), epochs=1) for name in ("keyword_network", "decoder")}
    print(seconds(lambda: Workspace(sys.argv[1]).train(Settings(quick=True, **brief))))
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
