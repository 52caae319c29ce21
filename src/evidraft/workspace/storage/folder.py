"""The files of a workspace's folder."""

from pathlib import Path

from filelock import FileLock

from evidraft.errors import WorkspaceError
from evidraft.files import is_writable

DATABASE = "workspace.sqlite"
FEATURES = "features.sqlite"
MODELS = "models"
RETRIEVED = "dicom"  # images from a server
UPLOADS = "uploads"  # images from the page
WRITER = "writer"  # which pretrained model writes, and its tuned weights
PROPOSAL = "proposed-keywords.csv"
IN_USE = ".in-use-"  # and then PROCESS@HOST


def models_lock(workspace: Path) -> FileLock:
    """Held by whoever adds, removes or copies model versions. The system frees it when its process dies."""
    return _lock(workspace, "models.lock")


def deletion_lock(workspace: Path) -> FileLock:
    """Keeps a server that is encoding ahead from caching the features of a patient who is being deleted."""
    return _lock(workspace, "deletion.lock")


def uploads_lock(workspace: Path) -> FileLock:
    """Held while uploaded images are added or removed."""
    return _lock(workspace, "uploads.lock")


def is_read_only(workspace: Path) -> bool:
    return not is_writable(workspace / DATABASE)


def _lock(workspace: Path, name: str) -> FileLock:
    if is_read_only(workspace):
        raise WorkspaceError(f"{workspace} is read-only: `evidraft backup` makes a copy that can be changed")
    return FileLock(workspace / name)
