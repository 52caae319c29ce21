"""The pretrained writer's draft for a case under review."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from evidraft.drafting.pretrained.request import requests_for
from evidraft.workspace.models.writer import Writers
from evidraft.workspace.review.sheet import MarkedText
from evidraft.workspace.review.suggestions import Suggesters
from evidraft.workspace.review.writer_process import Job, WriterProcess
from evidraft.workspace.storage.cases import StoredCase
from evidraft.workspace.work import Work


@dataclass(frozen=True)
class Offer:
    writer: str  # of the draft, where there is one
    writing: bool = False
    draft: MarkedText | None = None
    problem: str | None = None


class Offers:
    def __init__(self, path: Path, suggesters: Suggesters, case_of: Callable[[str], StoredCase]) -> None:
        self._writers, self._suggesters, self._case_of, self._process = (
            Writers(path),
            suggesters,
            case_of,
            WriterProcess(),
        )

    def offer(self, ref: str, work: Work) -> Offer | None:
        """It does not wait for the writer. None means that the workspace has no pretrained one."""
        stored, writer = self._case_of(ref), self._writers.current()
        if not writer:
            return None
        suggester = self._suggesters.current()
        advice = suggester.advise(stored, work.feedback) if suggester.model.vocabulary.keywords else None
        if not (advice and advice.result.drafts):
            return Offer(writer.label)
        model, images = suggester.model, () if advice.problem else stored.sampled().case.images
        written = self._process.ask(ref, Job(writer, requests_for(advice.brief, model.composer.habits, images)))
        if written is None:
            return Offer(writer.label, writing=True)
        if not (draft := suggester.rewritten(written.texts, writer.label, advice)):
            return Offer(writer.label, problem=written.problem)
        return Offer(
            draft.writer, draft=MarkedText(draft.text, model.check.guessed(draft.text, advice.brief, advice.answers))
        )
