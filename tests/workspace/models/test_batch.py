"""Drafting many cases."""

import gc

import pytest


@pytest.mark.parametrize("is_running", [True, False])
def test_drafting_leaves_the_garbage_collector_as_it_was(trained, phantoms, is_running):
    (gc.enable if is_running else gc.disable)()
    try:
        trained.draft(phantoms[0])
        assert gc.isenabled() == is_running
    finally:
        gc.enable()
