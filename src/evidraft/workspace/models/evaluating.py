"""Which cases a workspace's live version is scored on."""

from collections import Counter
from collections.abc import Sequence

from evidraft.cases import Split, patient_splits
from evidraft.errors import WorkspaceError
from evidraft.formats.intake import Intake
from evidraft.learning.evaluation import Coverage, Evaluation, evaluate
from evidraft.settings import Writer
from evidraft.workspace.models.authorship import taught_wording
from evidraft.workspace.models.examples import examples_of
from evidraft.workspace.models.live import Live
from evidraft.workspace.models.splits import by_split, teaching_cases
from evidraft.workspace.storage.cases import StoredCase


def evaluate_live(live: Live, stored: Sequence[StoredCase], table: Intake | None, writer: Writer) -> Evaluation:
    """On the table or, with none, on the test split, or else on the held-out patients."""
    splits, uses = by_split(stored), patient_splits([item.case for item in stored])
    if table:
        source, chosen = "table", teaching_cases([StoredCase(case, ()) for case in table.cases])
    else:
        source, chosen = ("test", splits[Split.TEST]) if splits[Split.TEST] else ("held_out", splits[Split.VALIDATION])
    if not chosen:
        raise WorkspaceError("nothing to evaluate on: give a table of cases with keywords or captions")
    cases, model = [item.case for item in chosen], live.model
    patients = {case.patient for case in cases}
    tags = Counter(name for case in cases for name in case.keywords or () if model.vocabulary.get(name) is None)
    coverage = Coverage(
        source,
        scored=sorted(patients),
        in_training=sorted(patients.intersection(item.case.patient for item in splits[Split.TRAIN])),
        held_out=sorted(patient for patient, use in uses.items() if use == Split.VALIDATION),
        test=sorted(patient for patient, use in uses.items() if use == Split.TEST),
        unknown_keywords=dict(tags.most_common()),
        problems=table.problems if table else [],
    )
    archive = [text for item in splits[Split.TRAIN] if (text := taught_wording(item).text)]
    return evaluate(model, cases, examples_of(chosen, model.reader, live.extractor), archive, coverage, writer)
