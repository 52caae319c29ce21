"""A real Ray with two workers. It gets a network of its own, since it listens everywhere and probes for a cloud."""

import json
import secrets
import socket
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import pytest
import torch
from private_network import served_privately

from evidraft import Settings, Workspace
from evidraft.cluster import RETRIES
from evidraft.images.cache import FeatureCache
from evidraft.images.encoder import EncoderId
from evidraft.images.pixels import file_digest

ADDRESS = "127.0.0.1:6379"
TRAIN = """
import sys, evidraft
from dataclasses import replace
from evidraft.learning.sight import mixing
mixing.LEAST_GAIN = mixing.CHANCE_GAIN = float("-inf")
usual = evidraft.Settings(sys.argv[2])
brief = {name: replace(getattr(usual, name), epochs=1) for name in ("keyword_network", "decoder")}
brief |= {"close": replace(usual.close, side=70), "tuned": replace(usual.tuned, side=64, epochs=1)}
picks = evidraft.Workspace(sys.argv[1]).train(replace(usual, **brief), cluster=sys.argv[3]).picks
assert [pick.kept for pick in picks] == [True, True]
print(any(name.startswith("transformers.models.dinov2") for name in sys.modules))
"""
KILL = """
import os, signal, sys, evidraft.cluster
address, log, deaths = sys.argv[1:]
def work(job):
    if job == b"fatal":
        with open(log, "ab") as attempts:
            attempts.write(b".")
        if os.path.getsize(log) <= int(deaths):
            os.kill(os.getpid(), signal.SIGKILL)
    return job
try:
    print(b" ".join(evidraft.cluster.spread(lambda: work, [b"first", b"fatal"], address)).decode())
except evidraft.errors.ClusterError as error:
    print(error)
"""


@pytest.fixture(scope="module")
def ray():
    # This folder's name is short enough for a socket's path.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        start = [str(Path(sys.executable).with_name("ray")), "start", "--head", "--block", "--num-cpus=2"]
        start += ["--num-gpus=0", "--include-dashboard=false", "--disable-usage-stats", f"--temp-dir={folder}"]
        start += ["--node-ip-address=127.0.0.1", "--object-store-memory=200000000"]
        with served_privately(start, Path(folder), "Ray runtime started") as served:
            yield served


def assert_same(lines, results):
    for remote, local in zip(map(json.loads, lines), map(asdict, results), strict=True):
        assert remote["id"] == local["id"]
        assert [draft["text"] for draft in remote["drafts"]] == [draft["text"] for draft in local["drafts"]]
        for name, opinion in local["keywords"].items():
            assert remote["keywords"][name] == pytest.approx(opinion, abs=0.01)


@pytest.mark.parametrize(
    ("deaths", "attempts", "outcome"), [(1, 2, "first fatal"), (99, RETRIES + 1, "a batch lost its worker 4 times")]
)
def test_a_batch_that_kills_its_worker_is_retried_but_not_for_ever(ray, tmp_path, deaths, attempts, outcome):
    assert outcome in ray.run("-c", KILL, ADDRESS, tmp_path / "attempts", deaths)
    assert (tmp_path / "attempts").read_text() == "." * attempts


def test_a_model_with_lenses_is_trained_and_run_by_the_workers(
    ray, trained, few_cases, phantoms, quick_settings, table, tmp_path, cli, monkeypatch
):
    workspace = Workspace(tmp_path / "lenses")
    workspace.import_cases(few_cases)
    EncoderId.from_name(Settings.tuned.network)  # the cluster's network does not reach the hub
    assert ray.run("-c", TRAIN, workspace.path, quick_settings.encoder, ADDRESS) == "False\n"
    encoder = EncoderId.from_name(quick_settings.encoder)
    remote, local = (FeatureCache(own.path / "features.sqlite", encoder) for own in (workspace, trained))
    digests = [file_digest(case.images[0]) for case in few_cases]
    assert not remote.lacking(digests)
    torch.testing.assert_close(remote.get(digests), local.get(digests))

    rows = [[f"case-{n}", case.images[0], "nodule" * (n % 3 == 0)] for n, case in enumerate(phantoms[200:208])]
    new = table(["id", "image", "yes"], *rows)
    command = ["draft", workspace.path, new, "--json", "--cluster", ADDRESS, "--resume", tmp_path / "finished"]
    printed = ray.run("-m", "evidraft", *command)
    assert_same(printed.splitlines(), workspace.draft(new))
    monkeypatch.setitem(sys.modules, "ray.data", None)  # a rerun has nothing left to send
    assert cli(*command)[:2] == (0, printed)


def test_an_address_where_nothing_listens_is_refused_at_once(trained, cli):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*reserved.getsockname())
        status, _, error = cli("draft", trained.path, "--yes", "nodule", "--cluster", address)
    assert (status, error.startswith(f"error: the Ray cluster at {address} cannot be joined")) == (1, True)


def test_without_ray_the_extra_is_named(trained, phantoms, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray.data", None)
    status, _, error = cli("draft", trained.path, phantoms[200].images[0], "--cluster", ADDRESS)
    assert (status, error) == (1, "error: a cluster needs Ray: install evidraft with the extra 'ray'\n")
