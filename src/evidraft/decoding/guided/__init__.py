"""DMMCS for a model that the user already has, through transformers' `generate`."""

from evidraft.decoding.guided.guide import DMMCS

__all__ = ["DMMCS"]
