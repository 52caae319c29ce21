"""A real server over synthetic cases: killed 20 times, used by 8 reviewers at once, and sent generated requests.

PYTHONPATH=tests python benchmarks/soak.py kills|crowd|schemathesis WORKSPACE

WORKSPACE is that of `evidraft demo --no-serve`. A copy of it is used.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from web.serving import ok, serving
from web.soaking import crowd, kills, stored_reports

from evidraft import Case, Workspace

KILLS = 20
REVIEWERS = 8
REPORTS = 1000


def run_kills(workspace):
    acknowledged, during_update = kills(workspace.path, KILLS, longest=12)
    lost = set(acknowledged) - set(stored_reports(workspace.path))
    print(
        f"{KILLS} kills, {during_update} during an update: {len(acknowledged)} reports acknowledged, {len(lost)} lost"
    )
    print(f"then: {workspace.learn()}")
    return bool(lost)


def run_crowd(workspace):
    cases = workspace.cases()
    missing = REPORTS - sum(not case.caption for case in cases)
    workspace.import_cases([Case(f"copy-{n}", images=cases[n % len(cases)].images) for n in range(missing)])
    started = time.perf_counter()
    acknowledged, stored = crowd(workspace.path, REVIEWERS), stored_reports(workspace.path)
    lost = set(acknowledged) - set(stored)
    doubled = [case for case, count in Counter(case for case, _, _ in stored).items() if count > 1]
    seconds = time.perf_counter() - started
    print(f"{len(acknowledged)} reports in {seconds:.0f} s: {len(lost)} lost, {len(doubled)} doubled")
    print(f"{len(workspace.versions()) - 1} updates meanwhile")
    return bool(lost or doubled or len(stored) != REPORTS)


def run_schemathesis(workspace):
    with serving(workspace.path, "--learn-every=0") as server:
        ref = ok(server.client().post("/api/next"))["ref"]
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.origin}/api/openapi.json"]
        command += [f"--header=Authorization: Bearer {server.token}", "--max-examples=50", "--seed=0"]
        command += ["--checks=not_a_server_error,status_code_conformance,response_schema_conformance"]
        (workspace.path / "schemathesis.toml").write_text(f'[parameters]\nref = "{ref}"\n')
        return subprocess.run(command, cwd=workspace.path).returncode


if __name__ == "__main__":
    run = {"kills": run_kills, "crowd": run_crowd, "schemathesis": run_schemathesis}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(run(Workspace(shutil.copytree(sys.argv[2], Path(scratch) / "workspace"))))
