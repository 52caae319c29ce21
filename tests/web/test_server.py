"""`evidraft serve` itself."""

import socket
import time

from web.serving import ok, serving, sign, wait_for_update
from web.soaking import crowd, kills, stored_reports


def test_reviewers_at_once_lose_and_double_nothing(workspace):
    acknowledged = crowd(workspace.path, 8, "--learn-every=0")
    assert sorted(stored_reports(workspace.path)) == sorted(acknowledged)
    assert len({case for case, _, _ in acknowledged}) == len(acknowledged) == 12


def test_a_kill_loses_no_acknowledged_report_and_learning_goes_on(workspace, tmp_path):
    acknowledged, _ = kills(workspace.path, count=1, longest=4)
    assert acknowledged
    assert set(acknowledged) <= set(stored_reports(workspace.path))

    with (tmp_path / "log").open("w") as log, serving(workspace.path, "--learn-every=1", stderr=log) as server:
        client = server.client()
        assert client.get(server.address).status_code == 303
        ok(sign(client, ok(client.post("/api/next")), "No pneumothorax."))
        while (status := wait_for_update(client))["reports_to_update"] == 0 and not status["failure"]:
            time.sleep(0.2)
    # How many made-up reports were signed before the kill varies, so the update may rightly be refused.
    versions = workspace.versions()
    assert versions[-1].record.parent is not None
    assert (status["failure"], status["model"]) == (None, max(v.number for v in versions if v.record.promoted))
    assert not any(secret in (tmp_path / "log").read_text() for secret in (server.token, "synthetic"))


def test_a_busy_port_or_a_missing_workspace_is_one_line(workspace, tmp_path, cli):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "cannot listen" in cli("serve", workspace.path, "--port", busy.getsockname()[1])[2]
    assert "not a workspace" in cli("serve", tmp_path / "missing")[2]
