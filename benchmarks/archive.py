"""How import and export grow with the archive, and how quickly a server of 100,000 cases answers over HTTP."""

import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from PIL import Image

from benchmarks.synthetic import case_table, dicom_folder, long_case, picture_folder
from benchmarks.timing import Row, medians, seconds
from evidraft import Settings, Workspace
from evidraft.demo import synthetic_cases
from tests.web.serving import answer_questions, ok, serving, sign

CASES = 100_000
PICTURES = 40  # all the cases share them, so the survey runs from cached features and holds the interpreter most
ROUNDS = 10
SEARCHES = ("effusion", "no pleural effusion or pneumothorax", "term4242", "50012345", "50", "5", "e", "nowhere")


def run(scratch: Path) -> Iterator[Row]:
    yield from growth(scratch)
    yield from server(scratch)


def growth(scratch: Path) -> Iterator[Row]:
    fresh = (scratch / f"new-{number}" for number in count())

    def compared(name: str, size: int, works: list) -> Iterator[Row]:
        small, large = medians(*works)
        yield Row(f"{name}, per case of {10 * size:,}", 100 * large / size, unit="ms")
        yield Row(f"{name}, {10 * size:,} cases against {size:,}", large / small, unit="times")

    def imported(source: Path) -> Workspace:
        workspace = Workspace(next(fresh))
        assert not workspace.import_cases(source).problems
        return workspace

    def filled(make, size: int, suffix: str = "") -> tuple[list[Path], list[Workspace]]:
        sources = [make(next(fresh).with_suffix(suffix), cases) for cases in (size, 10 * size)]
        return sources, list(map(imported, sources))

    kinds = {
        "a table": (case_table, 1000, ".csv"),
        "PNG files": (picture_folder, 150),
        "DICOM files": (dicom_folder, 50),
    }
    for kind, (make, size, *suffix) in kinds.items():
        sources, workspaces = filled(make, size, *suffix)
        yield from compared(f"import of {kind}", size, [partial(imported, source) for source in sources])
        again = [partial(workspace.import_cases, source) for workspace, source in zip(workspaces, sources, strict=True)]
        yield from compared(f"repeated import of {kind}", size, again)
    for size, forms in {1000: ("csv", "jsonl"), 100: ("fhir",), 30: ("dicom-sr",)}.items():
        _, workspaces = filled(case_table, size, ".csv")
        for form in forms:
            exports = [partial(workspace.export, form, next(fresh)) for workspace in workspaces]
            yield from compared(f"export as {form}", size, exports)


def server(scratch: Path) -> Iterator[Row]:
    """Each figure is the slowest of its requests, which begin as soon as the server has printed its address."""
    phantoms = [case for case, _ in synthetic_cases(scratch / "phantoms", PICTURES, seed=0)]
    workspace = Workspace(scratch / "archive")
    workspace.import_cases(phantoms)
    workspace.train(Settings(quick=True))
    cases = [replace(long_case(n), images=phantoms[n % PICTURES].images) for n in range(CASES)]
    workspace.import_cases(replace(case, keywords=None, caption=None) for case in cases)
    for state, signed in (("5% signed", cases[: CASES // 20]), ("95% signed", cases[CASES // 20 : -CASES // 20])):
        workspace.import_cases(replace(case, images=()) for case in signed)
        for route, times in route_times(workspace.path).items():
            yield Row(f"{route}, {state}", 1000 * max(times), unit="ms")


def route_times(workspace: Path) -> dict[str, list[float]]:
    times = defaultdict(list)

    def timed(route: str, request, *arguments, **options):
        answered = []
        times[route].append(seconds(lambda: answered.append(request(*arguments, **options))))
        return ok(answered[0])

    with serving(workspace, "--learn-every=0") as served:
        client = served.client()
        for _ in range(ROUNDS):
            for signed in ({}, {"signed": False}, {"signed": True}):
                for offset in (0, 4000):
                    timed("worklist", client.get, "/api/cases", params=signed | {"offset": offset, "limit": 100})
            for text in SEARCHES:
                timed("search", client.post, "/api/search", json={"text": text})
            sheet = timed("next case, with its drafts", client.post, "/api/next")
            sheet = answer_questions(client, sheet, (), 1, times["answer, with new drafts"])
            case = f"/api/cases/{sheet['ref']}"
            timed("similar cases", client.post, f"{case}/insight", json={"keyword": "nodule"})
            timed("sign", sign, client, sheet, "The lungs are clear.", despite_conflicts=True)
            timed("open a case", client.post, f"{case}/open")
            for route in ("status", "progress", "keywords"):
                timed("status, progress and keywords", client.get, f"/api/{route}")
            likely = timed("likely cases", client.post, "/api/keywords/likely", json={"keyword": "nodule"})
            grid = {"keyword": "nodule", "replies": {case["ref"]: "no" for case in likely}}
            timed("24 answers at once", client.post, "/api/keywords/answers", json=grid)
        for turn in range(3):
            picture = io.BytesIO()
            Image.effect_noise((256, 256), 50).save(picture, "PNG")
            timed("upload", client.post, "/api/uploads", files={"files": (f"{served.token[:8]}-{turn}.png", picture)})
    return times
