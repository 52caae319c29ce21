"""A workspace: a folder with a database of cases, cached features and numbered model versions."""

from evidraft.workspace.workspace import Workspace

__all__ = ["Workspace"]
