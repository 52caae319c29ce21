"""Shared fixtures. All cases are synthetic, and the encoder is a real, small, pretrained one."""

import csv
import gc
import pickle
import shutil
from dataclasses import replace

import pytest
from filelock import FileLock
from hypothesis import settings

from evidraft import Settings, Workspace
from evidraft.cases import is_held_out
from evidraft.cli import main
from evidraft.demo import synthetic_cases
from evidraft.demo.reports import KEYWORDS
from evidraft.formats.tables import write_keywords

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # as the command line does


@pytest.fixture(scope="session")
def quick_settings():
    usual = Settings(encoder="facebook/dinov2-small", quick=True)
    return replace(
        usual,
        keyword_network=replace(usual.keyword_network, epochs=10),
        decoder=replace(usual.decoder, width=64, epochs=10),
    )


@pytest.fixture(scope="session")
def hasty_settings(quick_settings):
    """For the tests to which it does not matter how well the networks have learned."""
    once = replace(quick_settings.decoder, epochs=1)
    return replace(quick_settings, keyword_network=once, decoder=once)


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """What `make(folder)` gives. Only the first of the run's processes to ask has to make it."""
    root = tmp_path_factory.getbasetemp()

    def once(name, make):
        folder = (root if worker_id == "master" else root.parent) / name
        with FileLock(folder.with_suffix(".lock")):
            if not (made := folder.with_suffix(".made")).exists():
                folder.mkdir()
                made.write_bytes(pickle.dumps(make(folder)))
            return pickle.loads(made.read_bytes())

    return once


@pytest.fixture(scope="session")
def phantoms(once):
    """Labelled cases with images: the first 200 are learned from, and the rest are new."""
    return once("phantoms", lambda folder: [case for case, _ in synthetic_cases(folder, 212, seed=0)])


@pytest.fixture(scope="session")
def few_cases(phantoms):
    """Forty to learn from, and then just enough held-out ones to judge a lens."""
    held_out = [case for case in phantoms[:200] if is_held_out(case.patient)]
    return [case for case in phantoms[:200] if case not in held_out][:40] + held_out[:12]


@pytest.fixture(scope="session")
def trained(once, tmp_path_factory, phantoms, quick_settings):
    """A trained workspace that tests only read."""

    def train(folder):
        write_keywords(folder / "keywords.csv", KEYWORDS)
        workspace = Workspace(folder / "workspace")
        workspace.import_cases(phantoms[:200], folder / "keywords.csv")
        workspace.train(quick_settings)
        workspace.back_up(folder / "copy")
        return folder / "copy"

    return Workspace(shutil.copytree(once("trained", train), tmp_path_factory.mktemp("trained") / "workspace"))


@pytest.fixture
def own_trained(trained, tmp_path):
    """A copy that a test may change."""
    return Workspace(shutil.copytree(trained.path, tmp_path / "workspace"))


@pytest.fixture
def table(tmp_path):
    """Writes rows, the first of them the header, as a CSV file."""

    def write(*rows, name="cases.csv"):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return tmp_path / name

    return write


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command line, and gives its exit status, standard output and standard error."""

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["evidraft", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return (int(stopped.value.code or 0), *capsys.readouterr())

    return run
