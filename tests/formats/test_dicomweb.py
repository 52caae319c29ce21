"""The client against a small server of the tests' own, which can misbehave as a real one cannot be made to."""

import itertools
import json
import time
from io import BytesIO
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from formats.dicom_files import dataset, item
from PIL import Image

from evidraft import Case, Workspace
from evidraft.errors import ServerError
from evidraft.formats.dicom import web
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


def test_paging_token_filter_and_whole_series(cli, serve, tmp_path, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "made-up-token")
    url = serve(archive := Archive())
    assert cli("import", tmp_path, url, "--filter", "PatientID=a&limit=1 é") == (
        0,
        "5 added, 0 updated, 0 unchanged, 0 left out\n",
        "note: the model sees a sample of each long study, here 8 of 20 views; all are recorded\n",
    )
    assert [(case.patient, len(case.images)) for case in Workspace(tmp_path).cases()][-2:] == [("P3", 1), ("P4", 20)]
    assert {request.headers["Authorization"] for request in archive.requests} == {"Bearer made-up-token"}
    assert parse_qs(urlsplit(archive.requests[0].path).query)["PatientID"] == ["a&limit=1 é"]
    assert Workspace(tmp_path).import_cases(url).unchanged == 5
    assert archive.retrievals() == 24


def test_a_dose_screen_is_counted_and_not_retrieved(serve, tmp_path):
    archive = Archive([2])
    archive.studies["2.25.0"][1].SeriesDescription = "Dose Report"
    notes = Workspace(tmp_path).import_cases(serve(archive)).notes
    assert (notes, archive.retrievals()) == (["left out, since they are no views of the patient: dose screen (1)"], 1)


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


def reply(stored=0, failed=()):
    """To a store (PS3.18 10.5.3)."""
    answer = item(ReferencedSOPSequence=[item(ReferencedSOPInstanceUID="2.25.1")] * stored)
    answer.FailedSOPSequence = [item(FailureReason=reason) for reason in failed]
    return answer.to_json().encode()


DUPLICATE_IN_XML = b"""<NativeDicomModel><DicomAttribute tag="00081198" vr="SQ" keyword="FailedSOPSequence">
<Item number="1"><DicomAttribute tag="00081197" vr="US" keyword="FailureReason"><Value number="1">273</Value>
</DicomAttribute></Item></DicomAttribute></NativeDicomModel>"""


@pytest.fixture
def signed(tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    workspace.import_cases(Case("a", caption="Clear lungs."))
    return workspace


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr(web, "BACKOFF", 0)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((200, JSON, reply(1)), None),
        ((200, f"{JSON}; charset=utf-8", reply(1)), None),
        ((200, "Application/JSON;charset=UTF-8", reply(1)), None),
        ((409, f"{JSON}; charset=utf-8", reply(failed=[45070])), None),
        ((202, JSON, reply(failed=[0x0111])), None),
        ((409, "application/dicom+xml; charset=utf-8", DUPLICATE_IN_XML), None),
        ((202, JSON, reply(failed=[272])), "refused the report, for reason 272"),
        ((409, JSON, reply(failed=[45070, 43264])), "refused the report, for reason 43264"),
        ((409, JSON, b"{}"), "did not confirm"),
        ((409, "text/plain", b"Conflict"), "HTTP 409"),
        ((200, "text/html", b"<html>Sign in</html>"), "did not confirm"),
    ],
)
def test_a_report_counts_if_and_only_if_the_server_has_it(serve, signed, answer, cause):
    outcome = signed.export("dicom-sr", serve(lambda _: answer))
    assert outcome.signed == (not cause)
    assert [cause in problem.error for problem in outcome.problems] == [True] * bool(cause)


def test_a_busy_server_is_sent_the_whole_report_again_when_it_says(serve, tmp_path, no_backoff):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(1100, 1100), dtype=np.uint8)).save(tmp_path / "a.png")
    workspace = Workspace(tmp_path / "workspace")
    workspace.import_cases(Case("a", images=(tmp_path / "a.png",), caption="Text."))
    answers = [(429, "text/plain", b"", ("Retry-After", 1)), (503, "text/plain", b""), (202, JSON, reply(1, [45070]))]
    seen = []

    def answer(request):
        seen.append((time.monotonic(), int(request.headers["Content-Length"])))
        return answers[len(seen) - 1]

    assert workspace.export("dicom-sr", serve(answer)).signed == 1
    times, sizes = zip(*seen, strict=True)
    assert times[1] - times[0] >= 1
    assert min(sizes) == max(sizes) > 1100**2


@pytest.mark.parametrize("status", [429, 503])
def test_every_request_of_an_import_is_tried_again(serve, tmp_path, no_backoff, status):
    archive, turns = Archive((1, 1)), itertools.count()
    url = serve(lambda request: archive(request) if next(turns) % 3 == 2 else (status, "text/plain", b""))
    outcome = Workspace(tmp_path).import_cases(url)
    assert (outcome.added, outcome.problems) == (2, [])


def test_a_server_that_stays_busy_ends_the_export(serve, signed, no_backoff):
    signed.import_cases([Case(str(number), caption="Text.") for number in range(9)])
    turns = itertools.count()
    with pytest.raises(ServerError, match="keeps answering HTTP 503"):
        signed.export("dicom-sr", serve(lambda _: (503, "text/plain", b"", ("Turn", next(turns)))))
    assert next(turns) == web.MOST_BUSY * (web.RETRIES + 1)


MALFORMED = {
    "00101030": {"vr": "DS", "Value": ["70,5"]},
    "00181152": {"vr": "IS", "Value": ["n/a"]},
    "00180088": {"vr": "DS", "Value": 1},
    "00091001": {"Value": [1]},
    "00081140": {"vr": "SQ", "Value": [{"00081160": {"vr": "IS", "Value": ["1.5x"]}}, None]},
}


def test_a_malformed_element_does_not_lose_its_instance(serve, tmp_path):
    archive = Archive((2,))

    def answer(request):
        status, kind, body = archive(request)
        if request.path.endswith("/metadata"):
            body = json.dumps([instance | MALFORMED for instance in json.loads(body)]).encode()
        return status, kind, body

    assert Workspace(tmp_path).import_cases(serve(answer)).problems == []
    assert [len(case.images) for case in Workspace(tmp_path).cases()] == [2]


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
