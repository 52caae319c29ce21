"""Reviewing one case."""

from dataclasses import dataclass

from fastapi import APIRouter

from evidraft.reading.entering import Entered
from evidraft.web.bodies import Caret, Focus, LineBody, Revision, Saving, Signing, WorkBody
from evidraft.web.context import Ref, Reviewer, Served
from evidraft.workspace.review.assisting import Rewording
from evidraft.workspace.review.pretrained import Offer
from evidraft.workspace.review.sheet import Sheet
from evidraft.workspace.review.similar import Insight
from evidraft.workspace.storage.reviews import Signature

router = APIRouter(tags=["review"])


@dataclass(frozen=True)
class Completion:
    text: str


@router.post("/next")
def next_case(served: Served, reviewer: Reviewer) -> Sheet | None:
    """Takes the most informative case that nobody else holds. Null where the queue is empty."""
    return served.desk.next(reviewer)


@router.post("/cases/{ref}/open")
def open_case(served: Served, reviewer: Reviewer, ref: Ref) -> Sheet:
    """Takes an unsigned case, or shows a signed one. If another reviewer holds it, it can only be read."""
    return served.desk.open(ref, reviewer)


@router.put("/cases/{ref}/work")
def save_work(served: Served, reviewer: Reviewer, ref: Ref, body: Saving) -> Sheet:
    """Saves answers and text, and gives the keywords, questions and drafts that follow from them."""
    return served.desk.save(ref, reviewer, body.revision, body.work.as_work(), body.follow)


@router.post("/cases/{ref}/discard")
def discard(served: Served, reviewer: Reviewer, ref: Ref, body: Revision) -> Sheet:
    """Drops the unsigned work. A signed case is as its latest report has it again."""
    return served.desk.discard(ref, reviewer, body.revision)


@router.post("/cases/{ref}/sign")
def sign(served: Served, reviewer: Reviewer, ref: Ref, body: Signing) -> Signature:
    """Signs `work.text`. A text that contradicts the answers is refused, unless `despite_conflicts` is set."""
    return served.desk.sign(ref, reviewer, body.revision, body.work.as_work(), body.despite_conflicts)


@router.post("/cases/{ref}/skip", status_code=204)
def skip(served: Served, reviewer: Reviewer, ref: Ref) -> None:
    """Frees the case. It keeps its work, and is not handed to this reviewer again."""
    served.desk.skip(ref, reviewer)


@router.post("/cases/{ref}/completion")
def complete(served: Served, ref: Ref, body: WorkBody) -> Completion:
    """What may be appended to `text`; often nothing. It saves nothing."""
    return Completion(served.desk.complete(ref, body.as_work()))


@router.post("/cases/{ref}/rewording")
def reword(served: Served, ref: Ref, body: Caret) -> Rewording | None:
    """The sentence at a character of the text, and other wordings of it. It saves nothing."""
    return served.desk.assistant.rewording(ref, body.work.as_work(), body.at)


@router.post("/line")
def enter_line(served: Served, body: LineBody) -> Entered:
    """Findings in the reviewer's own words, as answers. It saves nothing."""
    return served.desk.assistant.enter(body.say)


@router.post("/cases/{ref}/pretrained")
def pretrained_draft(served: Served, ref: Ref, body: WorkBody) -> Offer | None:
    """The pretrained writer's checked draft for `answers`, or null where the workspace has no such writer.

    It answers at once and saves nothing. While `writing` is true, ask again.
    """
    return served.desk.offers.offer(ref, body.as_work())


@router.post("/cases/{ref}/insight")
def insight(served: Served, ref: Ref, body: Focus) -> Insight:
    """Where the model looked for a keyword, and the most similar signed cases."""
    return served.desk.insight(ref, body.keyword)
