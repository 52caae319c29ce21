"""The client against a small server of the tests' own, which can misbehave as a real one cannot be made to."""

import json
import time
from io import BytesIO
from urllib.parse import parse_qs, urlsplit

import pytest
from formats.dicom_files import dataset

from evidraft import Workspace
from evidraft.errors import ServerError
from evidraft.formats.dicom.server import TOKEN_VARIABLE, Server

JSON = "application/dicom+json"


class Archive:
    """It gives at most two studies a page, whatever limit is asked for."""

    def __init__(self, sizes=(1, 1, 1, 1, 20), pages=True):
        self.requests, self.pages = [], pages
        self.studies = {
            f"2.25.{n}": [dataset(StudyInstanceUID=f"2.25.{n}", PatientID=f"P{n}") for _ in range(size)]
            for n, size in enumerate(sizes)
        }

    def __call__(self, request):
        self.requests.append(request)
        address = urlsplit(request.path)
        match address.path.split("/")[2:]:
            case []:
                offset = int(parse_qs(address.query).get("offset", [0])[0]) if self.pages else 0
                page = [{"0020000D": {"vr": "UI", "Value": [study]}} for study in self.studies][offset:][:2]
                return 200, JSON, json.dumps(page).encode()
            case [study, "metadata"]:
                listed = [one.to_json_dict(64, lambda _: "bulk") for one in self.studies[study]]
                return 200, JSON, json.dumps(listed).encode()
            case [study, _, _, _, instance]:
                content = BytesIO()
                [found] = (one for one in self.studies[study] if one.SOPInstanceUID == instance)
                found.save_as(content, enforce_file_format=True)
                body = b"--edge\r\nContent-Type: application/dicom\r\n\r\n" + content.getvalue() + b"\r\n--edge--"
                return 200, 'multipart/related; type="application/dicom"; boundary=edge', body

    def retrievals(self):
        return sum("/instances/" in request.path for request in self.requests)


def test_paging_token_filter_and_sampling(cli, serve, tmp_path, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "made-up-token")
    url = serve(archive := Archive())
    assert cli("import", tmp_path, url, "--filter", "PatientID=a&limit=1 é") == (
        0,
        "5 added, 0 updated, 0 unchanged, 0 left out\n",
        "",
    )
    assert [(case.patient, len(case.images)) for case in Workspace(tmp_path).cases()][-2:] == [("P3", 1), ("P4", 8)]
    assert {request.headers["Authorization"] for request in archive.requests} == {"Bearer made-up-token"}
    assert parse_qs(urlsplit(archive.requests[0].path).query)["PatientID"] == ["a&limit=1 é"]
    assert Workspace(tmp_path).import_cases(url).unchanged == 5
    assert archive.retrievals() == 12


def test_a_server_that_ignores_paging_does_not_loop(serve, tmp_path):
    outcome = Workspace(tmp_path).import_cases(serve(Archive(pages=False)))
    assert outcome.added == 2
    assert "ignores paging" in outcome.notes[0]


def test_a_study_that_fails_is_named_and_the_rest_come(serve, tmp_path):
    archive = Archive((1, 1, 1))
    archive.studies["2.25.2"][0].NumberOfFrames = 10**6
    url = serve(lambda request: (500, "text/plain", b"") if "/2.25.0/" in request.path else archive(request))
    outcome = Workspace(tmp_path).import_cases(url)
    assert (outcome.added, archive.retrievals()) == (1, 1)
    failed, large = outcome.problems
    assert (failed.id, large.id) == ("2.25.0", "2.25.2")
    assert "HTTP 500" in failed.error
    assert "over the limit" in large.error


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda _: (401, "text/plain", b""), "HTTP 401: check the token"),
        (lambda _: (200, "text/html", b"<html>Sign in</html>"), "not DICOMweb"),
        (lambda _: (200, JSON, b"[", ("Content-Length", 99)), "broke off"),
        (lambda _: time.sleep(0.6) or (200, JSON, b"[]"), "did not answer within 0.2 s"),
    ],
)
def test_a_failure_is_one_line_without_the_filters(cli, serve, tmp_path, answer, cause):
    status, _, error = cli("import", tmp_path, serve(answer), "--filter", "PatientID=P123", "--timeout", 0.2)
    assert (status, error.count("\n")) == (1, 1)
    assert cause in error
    assert "P123" not in error


def test_a_redirect_to_another_server_does_not_get_the_token(serve, tmp_path):
    elsewhere = serve(archive := Archive(()))
    url = serve(lambda request: (302, "text/plain", b"", ("Location", elsewhere + request.path)))
    Workspace(tmp_path).import_cases(Server(url, token="made-up-token"))
    assert [request.headers["Authorization"] for request in archive.requests] == [None]


def test_a_report_that_the_server_refuses_is_not_counted(serve, tmp_path, table):
    workspace = Workspace(tmp_path / "workspace")
    workspace.import_cases(table(("id", "caption"), ("a", "Clear lungs.")))
    failed = json.dumps({"00081198": {"vr": "SQ", "Value": [{"00081197": {"vr": "US", "Value": [272]}}]}}).encode()
    outcome = workspace.export("dicom-sr", serve(lambda _: (202, JSON, failed)))
    assert outcome.signed == 0
    assert "did not confirm" in outcome.problems[0].error


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"url": "http://pacs.invalid", "token": "t"}, "unencrypted"),
        ({"url": "https://pacs.invalid", "token": "t\r\nX: y"}, "no token has"),
        ({"url": "https://user:word@pacs.invalid"}, "no user"),
        ({"url": "https://pacs.invalid:port"}, "https://HOST/PATH"),
        ({"url": "https://pacs.invalid", "filters": {"Studydate": "1"}}, "not a DICOM keyword"),
    ],
)
def test_unsafe_settings_are_refused_before_any_request(settings, cause):
    with pytest.raises(ServerError, match=cause):
        Server(**settings)
