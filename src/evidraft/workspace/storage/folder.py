"""The files of a workspace's folder."""

from pathlib import Path

from filelock import FileLock

DATABASE = "workspace.sqlite"
FEATURES = "features.sqlite"
MODELS = "models"
RETRIEVED = "dicom"  # images from a server
UPLOADS = "uploads"  # images from the page
WRITER = "writer"  # which pretrained model writes, and its tuned weights
PROPOSAL = "proposed-keywords.csv"


def models_lock(workspace: Path) -> FileLock:
    """Held by whoever adds, removes or copies model versions. The system frees it when its process dies."""
    return FileLock(workspace / "models.lock")


def deletion_lock(workspace: Path) -> FileLock:
    """Keeps a server that is encoding ahead from caching the features of a patient who is being deleted."""
    return FileLock(workspace / "deletion.lock")
