"""Who may ask, from where, and how much."""

import pytest
import schemathesis
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from web.serving import ok, save

from evidraft.web import limits


@pytest.fixture
def stranger(client):
    return TestClient(client.app, "http://localhost:8765", follow_redirects=False)


def test_every_route_needs_the_token(client, stranger):
    ref, paths = ok(client.get("/api/cases"))[0]["ref"], ok(client.get("/api/openapi.json"))["paths"]
    routes = [(method, path.format(ref=ref, view=0)) for path, methods in paths.items() for method in methods]
    assert ("get", f"/api/cases/{ref}/views/0") in routes
    for method, path in [*routes, ("get", "/api/openapi.json")]:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer "}):
            assert stranger.request(method, path, headers=headers).status_code == 401, path


def test_the_address_sets_a_cookie_that_ends_with_its_token(stranger, workspace):
    assert stranger.get("/?token=wrong").status_code == 401
    token = workspace.reviewers().add("second")
    response = stranger.get(f"/?token={token}")
    assert (response.status_code, response.headers["location"]) == (303, "/")
    assert {"HttpOnly", "SameSite=strict"} <= set(response.headers["set-cookie"].split("; "))
    assert ok(stranger.get("/api/status"))["reviewer"] == "second"
    assert token.encode() not in b"".join(file.read_bytes() for file in workspace.path.glob("workspace.sqlite*"))
    workspace.reviewers().revoke("second")
    assert stranger.get("/api/status").status_code == 401


def test_host_and_origin_are_checked(client):
    for host in ("example.invalid", "localhost.example.invalid:8765", "localhost:port"):
        assert client.get("/api/cases", headers={"Host": host}).status_code == 400
    for origin in ("http://example.invalid", "http://localhost:8766", "null"):
        assert client.post("/api/next", headers={"Origin": origin}).status_code == 403
    assert client.post("/api/next", headers={"Origin": "http://localhost:8765"}).status_code == 200
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]


def test_what_is_over_a_limit_is_refused(client):
    sheet = ok(client.post("/api/next"))
    too_long = save(client, sheet, text="x" * (limits.TEXT + 1))
    assert (too_long.status_code, str(limits.TEXT) in too_long.json()["detail"]) == (422, True)
    assert save(client, sheet, text="x" * limits.JSON_BYTES).status_code == 413
    assert client.post("/api/uploads", headers={"Content-Length": str(limits.UPLOAD_BYTES + 1)}).status_code == 413
    assert client.post("/api/search", content=iter([b"{}"])).status_code == 411
    surrogate = client.post("/api/search", content=rb'{"text": "\ud800"}', headers={"Content-Type": "application/json"})
    assert surrogate.status_code == 422
    assert ok(save(client, sheet, text="No nodule. " * (limits.TEXT // 11)))["revision"] == sheet["revision"] + 1


def test_generated_requests_cause_no_server_error(client):
    schema = schemathesis.openapi.from_dict(ok(client.get("/api/openapi.json")))
    ref = ok(client.post("/api/next"))["ref"]
    operations = [result.ok() for result in schema.get_all_operations()]

    @settings(max_examples=120, suppress_health_check=list(HealthCheck))
    @given(st.one_of(operation.as_strategy() for operation in operations if "uploads" not in operation.path))
    def send(case):
        path = case.path.format(**(case.path_parameters or {}) | {"ref": ref})
        body = {"json": case.body} if isinstance(case.body, dict) else {}
        assert client.request(case.method, path, **body).status_code < 500

    send()
