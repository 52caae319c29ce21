"""A workspace's signed reports as lessons for its pretrained writer."""

from pathlib import Path

from evidraft.cases import Split
from evidraft.errors import WorkspaceError
from evidraft.learning.lora import lessons_from, tune
from evidraft.settings import MIN_PATIENTS
from evidraft.workspace.models.authorship import as_written
from evidraft.workspace.models.live import LiveModel
from evidraft.workspace.models.splits import by_split, cases_to_learn
from evidraft.workspace.storage.cases import transaction
from evidraft.workspace.storage.database import connect
from evidraft.workspace.storage.folder import DATABASE


def tune_writer(workspace: Path, writer: str, adapter: Path, epochs: int) -> int:
    """Writes the folder `adapter`, and gives the number of sentences. Held-out and test patients teach nothing."""
    engine = connect(workspace / DATABASE)
    model = LiveModel(workspace, engine).trained().model
    with transaction(engine) as store:
        stored = by_split(cases_to_learn(store))[Split.TRAIN]
    cases = [case for case in map(as_written, stored) if case.caption]
    if len({case.patient for case in cases}) < MIN_PATIENTS:
        raise WorkspaceError(
            f"tuning needs reports that people wrote, for at least {MIN_PATIENTS} patients who are not held out"
        )
    return tune(writer, lessons_from(cases, model), adapter, epochs, model.description.settings.seed)
