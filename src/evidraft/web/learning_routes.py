"""How the work and the model are getting on."""

from dataclasses import dataclass

from fastapi import APIRouter

from evidraft.errors import WorkspaceError
from evidraft.web.background import reports_due
from evidraft.web.bodies import Rollback
from evidraft.web.context import Reviewer, Served
from evidraft.workspace.models.versions import Version
from evidraft.workspace.review.statistics import Period

router = APIRouter(tags=["learning"])


@dataclass(frozen=True)
class Summary:
    reviewer: str
    waiting: int
    signed: int
    model: int  # 0 before the first version
    learning: bool
    reports_to_update: int | None  # None where the server does not learn by itself
    failure: str | None  # of the latest work in the background
    outcome: str | None  # of the latest update
    unscored: int  # waiting cases that the live version has yet to look at


@dataclass(frozen=True)
class Progress:
    versions: list[Version]
    periods: list[Period]
    recent: Period | None  # the latest reviews together


@router.get("/status")
def status(served: Served, reviewer: Reviewer) -> Summary:
    """Who you are, what waits, and whether an update is under way."""
    background, learning = served.background, served.background.busy  # first: an update may end while this reads
    overview = served.desk.statistics.overview()
    to_go = max(0, reports_due(overview, background.every) - overview.unlearned) if background.every else None
    return Summary(
        reviewer,
        overview.waiting,
        overview.signed,
        overview.model,
        learning,
        to_go,
        background.failure,
        background.outcome,
        served.desk.curator.count_unscored(),
    )


@router.get("/progress")
def progress(served: Served) -> Progress:
    """Held-out quality by model version; time per case and the kept share of drafts, as reports were signed."""
    return Progress(served.workspace.versions(), served.desk.statistics.periods(), served.desk.statistics.recent())


@router.post("/learn", status_code=202)
def learn(served: Served) -> None:
    """Starts an update in the background. `/api/status` tells when it has ended."""
    if not served.desk.statistics.overview().teaching:
        raise WorkspaceError("there is nothing to learn from yet: sign a report, or answer a keyword in Curate")
    served.background.learn_now()


@router.post("/rollback", status_code=204)
def roll_back(served: Served, body: Rollback) -> None:
    """Makes a version the live one. It is refused while an update is under way."""
    served.workspace.roll_back(body.version)
