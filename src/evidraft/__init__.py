"""Drafts reports for medical images, and asks only about what it is unsure of."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from evidraft.cases import Case
from evidraft.errors import EvidraftError
from evidraft.settings import Lens, Settings

if TYPE_CHECKING:
    from evidraft.decoding.guided import DMMCS
    from evidraft.experiments.plan import Review, Study
    from evidraft.experiments.simulation import simulate
    from evidraft.workspace import Workspace

__all__ = ["DMMCS", "Case", "EvidraftError", "Lens", "Review", "Settings", "Study", "Workspace", "simulate"]

# Imported on first use, so that the model code runs without the database libraries and `--help` is quick.
_HOMES = {
    "DMMCS": "evidraft.decoding.guided",
    "Review": "evidraft.experiments.plan",
    "Study": "evidraft.experiments.plan",
    "Workspace": "evidraft.workspace",
    "simulate": "evidraft.experiments.simulation",
}

# Some mirrors of the model hub ask for a wait of decades, which overflows the clock of the hub's client.
_HUB_WAIT, _DAY = os.environ.get("HF_HUB_ETAG_TIMEOUT", ""), 24 * 60 * 60
if _HUB_WAIT.isdecimal() and int(_HUB_WAIT) > _DAY:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(_DAY)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evidraft' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
