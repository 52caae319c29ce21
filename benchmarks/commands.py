"""Commands that need no model, each in a new process, on a workspace of 20 cases."""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.synthetic import case_table, dicom_folder, picture_folder
from benchmarks.timing import Row, medians
from evidraft import Settings, Workspace

CASES = 20
REPEATS = 5


def run(scratch: Path) -> Iterator[Row]:
    workspace, usual = Workspace(scratch / "workspace"), Settings(quick=True)
    workspace.import_cases(case_table(scratch / "cases.csv", CASES))
    workspace.train(replace(usual, decoder=replace(usual.decoder, epochs=1)))
    picture_folder(scratch / "pictures", CASES)
    dicom_folder(scratch / "dicom", CASES)
    fresh = count()

    def command(line: str) -> None:
        words = line.format(next(fresh)).split()
        subprocess.run([sys.executable, "-m", "evidraft", *words], cwd=scratch, check=True, stdout=subprocess.DEVNULL)

    lines = {
        "--help": "--help",
        "import of a table, into a new workspace": "import new-{} cases.csv",
        "import of PNG files, likewise": "import new-{} pictures",
        "import of DICOM files, likewise": "import new-{} dicom",
        **{
            f"export as {form}": f"export workspace --format {form} --out out-{{}}"
            for form in ("csv", "jsonl", "fhir", "dicom-sr")
        },
        "versions": "versions workspace",
        "rollback": "rollback workspace 1",
        "rename": "rename workspace nodule nodule-{}",
        "backup": "backup workspace copy-{}",
        "reviewers add": "reviewers add workspace reviewer",
    }
    for name, line in lines.items():
        yield Row(name, *medians(partial(command, line), repeats=REPEATS))
