"""The demo: synthetic chest phantoms, a model trained on them, and its drafts before and after answers."""

import random
from dataclasses import dataclass, replace
from pathlib import Path

from evidraft.cases import Case
from evidraft.demo.phantom import draw_phantom
from evidraft.demo.reports import KEYWORDS, choose_findings, write_report
from evidraft.drafting.results import Result
from evidraft.formats.tables import write_keywords
from evidraft.learning.evaluation import Evaluation
from evidraft.progress import track
from evidraft.settings import Settings
from evidraft.workspace import Workspace

SIGNED = 400
UNSIGNED = 20
SHOWN = 3


@dataclass(frozen=True)
class Showcase:
    truth: tuple[str, ...]
    answered: Case
    before: Result
    after: Result


@dataclass(frozen=True)
class Demo:
    workspace: Path
    evaluation: Evaluation
    showcases: list[Showcase]
    notice: str = "Every image and report in this demo is synthetic. Its figures say nothing about real ones."
    example_answer: str = "sm L effusion, 8mm RUL nodule"


def synthetic_cases(folder: Path, count: int, seed: int) -> list[tuple[Case, dict[str, str]]]:
    """Draws phantoms into a folder. With each case come its findings, each with its side or an empty string."""
    folder.mkdir(parents=True, exist_ok=True)
    drawn = []
    for number in track(range(count), "Drawing synthetic radiographs"):
        name = f"synthetic-{seed}-{number:03}"
        chance = random.Random(name)
        findings, image = choose_findings(chance), folder / f"{name}.png"
        draw_phantom(findings, chance.getrandbits(32)).save(image, compress_level=1)
        drawn.append(
            (Case(name, images=(image,), keywords=tuple(findings), caption=write_report(findings, chance)), findings)
        )
    return drawn


def run_demo(folder: Path, settings: Settings, signed: int = SIGNED) -> Demo:
    drawn = synthetic_cases(folder / "images", signed + UNSIGNED, settings.seed)
    unsigned = [(replace(case, keywords=None, caption=None), findings) for case, findings in drawn[signed:]]
    write_keywords(folder / "keywords.csv", KEYWORDS)
    workspace = Workspace(folder / "workspace")
    workspace.import_cases([case for case, _ in drawn[:signed] + unsigned], folder / "keywords.csv")
    workspace.train(settings)
    abnormal = [(case, findings) for case, findings in unsigned if findings][:SHOWN]
    return Demo(workspace.path, workspace.evaluate(), [review(workspace, *item) for item in abnormal])


def review(workspace: Workspace, case: Case, findings: dict[str, str]) -> Showcase:
    """Gives the findings and calls the rest normal, as a reviewer who knows the truth would."""
    before = _draft(workspace, case)
    said = {name: f"{name}: {side}" if side else name for name, side in findings.items()}
    no = tuple(name for name in before.questions if name not in findings)
    answered = replace(case, yes=tuple(said.values()), no=no, rest_normal=True)
    return Showcase(tuple(said.values()), answered, before, _draft(workspace, answered))


def _draft(workspace: Workspace, case: Case) -> Result:
    [result] = workspace.draft(case)
    assert isinstance(result, Result), result
    return result
