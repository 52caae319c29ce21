"""Reading reports, and deciding how drafts are worded."""

from fastapi import APIRouter

from evidraft.findings import Report
from evidraft.reading.vocabulary import Keyword
from evidraft.web.bodies import KindBody, TextBody, UsualBody, WordingBody, WordingEdit
from evidraft.web.context import Served
from evidraft.workspace.wordings import ListedWording, UsualReport

router = APIRouter(tags=["wording"])


@router.post("/read")
def read(served: Served, body: TextBody) -> Report:
    """A text's sections and findings."""
    return served.desk.assistant.read(body.text)


@router.get("/wordings")
def list_wordings(served: Served) -> list[ListedWording]:
    """Those that wait for a decision come first."""
    return served.workspace.wordings().listed()


@router.post("/wordings/approve")
def approve(served: Served, body: WordingBody) -> Keyword:
    """Any draft may have the phrase for its keyword."""
    return served.workspace.wordings().approve(body.keyword, body.phrase)


@router.post("/wordings/veto")
def veto(served: Served, body: WordingBody) -> Keyword:
    """No draft has the phrase any more."""
    return served.workspace.wordings().veto(body.keyword, body.phrase)


@router.post("/wordings/edit")
def edit(served: Served, body: WordingEdit) -> Keyword:
    """Vetoes the phrase, and has notes call the keyword `new`."""
    return served.workspace.wordings().edit(body.keyword, body.phrase, body.new)


@router.get("/usual-reports")
def list_usual_reports(served: Served) -> list[UsualReport]:
    """What *rest normal* writes for each kind of study."""
    return served.workspace.wordings().usual_reports()


@router.put("/usual-reports")
def set_usual_report(served: Served, body: UsualBody) -> UsualReport:
    """Makes a normal template the usual report."""
    return served.workspace.wordings().set_usual(body.text, body.kind)


@router.post("/usual-reports/approve")
def approve_usual_report(served: Served, body: KindBody) -> UsualReport:
    """Keeps the learned report as it is now."""
    return served.workspace.wordings().approve_usual(body.kind)


@router.post("/usual-reports/veto", status_code=204)
def veto_usual_report(served: Served, body: KindBody) -> None:
    """Drafts of this kind of study have no routine lines."""
    served.workspace.wordings().veto_usual(body.kind)


@router.post("/usual-reports/reset", status_code=204)
def reset_usual_report(served: Served, body: KindBody) -> None:
    """Goes back to the learned report."""
    served.workspace.wordings().reset_usual(body.kind)
