"""A workspace's signed reports as lessons for its pretrained writer."""

from pathlib import Path

from evidraft.cases import Split
from evidraft.errors import WorkspaceError
from evidraft.learning.lora import lessons_from, tune
from evidraft.settings import MIN_PATIENTS
from evidraft.workspace.models.examples import teaching_sides
from evidraft.workspace.models.versions import live_number
from evidraft.workspace.models.weights import load_version
from evidraft.workspace.storage.cases import transaction
from evidraft.workspace.storage.database import connect
from evidraft.workspace.storage.folder import DATABASE, MODELS


def tune_writer(workspace: Path, writer: str, adapter: Path, epochs: int) -> int:
    """Writes the folder `adapter`, and gives the number of sentences. Held-out and test patients teach nothing."""
    if not (number := live_number(workspace / MODELS)):
        raise WorkspaceError(f"{workspace} has no model yet: run `evidraft train {workspace}`")
    with transaction(connect(workspace / DATABASE)) as store:
        cases = [item.case for item in teaching_sides(list(store.cases().values()))[Split.TRAIN] if item.case.caption]
    if len({case.patient for case in cases}) < MIN_PATIENTS:
        raise WorkspaceError(f"tuning needs signed reports of at least {MIN_PATIENTS} patients who are not held out")
    model = load_version(workspace / MODELS, number)
    return tune(writer, lessons_from(cases, model), adapter, epochs, model.description.settings.seed)
