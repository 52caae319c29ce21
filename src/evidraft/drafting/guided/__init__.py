"""DMMCS for a model that the user already has, through transformers' `generate`."""

from evidraft.drafting.guided.statistics import DMMCS

__all__ = ["DMMCS"]
