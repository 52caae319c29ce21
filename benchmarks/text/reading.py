"""Reading reports into findings, beside medspaCy with the same keywords as its targets.

MEDSPACY_PYTHON names an interpreter that has medspaCy. Without it, the peer's column is empty.
"""

import csv
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.text.varied import varied_case
from benchmarks.timing import Row, seconds
from evidraft import Case, Workspace
from evidraft.demo.reports import KEYWORDS

REPORTS = 2000


def run(scratch: Path) -> Iterator[Row]:
    keywords = scratch / "keywords.csv"
    _write(keywords, [("keyword", "group"), *((keyword.name, keyword.group) for keyword in KEYWORDS)])
    yield from compared(scratch, list(map(varied_case, range(REPORTS))), keywords)


def compared(scratch: Path, cases: Sequence[Case], keywords: Path) -> Iterator[Row]:
    """Each reads every report once, since a second pass would find all of them in evidraft's cache of sentences."""
    workspace, table = Workspace(scratch / "workspace"), scratch / "reports.csv"
    workspace.import_cases([Case("unread", caption="Normal.")], keywords)
    _write(table, [("id", "caption"), *((case.id, case.caption) for case in cases)])
    results = workspace.read(table)
    reading = seconds(lambda: list(results))
    command, _ = _timed(sys.executable, "-m", "evidraft", "read", workspace.path, table, "--json")
    peer_command = peer_reading = None
    if python := os.environ.get("MEDSPACY_PYTHON"):
        targets = (term for own in workspace.keywords() for term in (own.name, *own.synonyms, *own.implied_by))
        peer_command, last_line = _timed(python, Path(__file__).with_name("peer.py"), table, *targets)
        peer_reading = 1000 * float(last_line) / len(cases)
    yield Row("Python, a report, rules loaded", 1000 * reading / len(cases), peer_reading, "ms")
    yield Row(f"command, {len(cases):,} reports from a cold start", command, peer_command)


def _timed(*command: str | Path) -> tuple[float, str]:
    """Its seconds, and the last line that it printed."""
    printed = []
    time = seconds(lambda: printed.append(subprocess.check_output(command, text=True)))
    return time, printed[0].splitlines()[-1]


def _write(table: Path, rows: Sequence[Sequence[str | None]]) -> None:
    with table.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
