"""A DICOMweb server (PS3.18): searching and retrieving studies, and storing reports."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from dicomweb_client import DICOMwebClient
from pydicom import Dataset
from requests.adapters import HTTPAdapter, Retry

from evidraft.cases import Problem
from evidraft.errors import EvidraftError, ImageError, NoAnswerError, ServerError
from evidraft.files import save
from evidraft.formats.dicom.header import Header, header_of
from evidraft.formats.dicom.purpose import Purpose, rejected_by
from evidraft.formats.dicom.server import Server
from evidraft.formats.dicom.studies import left_out, left_out_notes, study_case
from evidraft.formats.dicom.uids import derived_uuid
from evidraft.formats.intake import Intake
from evidraft.images.dicom import reading
from evidraft.progress import track
from evidraft.quiet import silenced

PAGE = 100
MOST_STUDIES = 1_000_000
RETRIES, BACKOFF, LONGEST_WAIT = 5, 0.5, 60  # the waits are 0, 1, 2, 4 and 8 seconds, unless the server names its own
MOST_BUSY = 3  # requests in a row that used up their retries
_BUSY = (429, 502, 503, 504)
_DUPLICATE = (0x0111, 0xB00E)  # reasons for failure: PS3.7's "duplicate SOP instance", and Azure's 45070
_STUDY_UID = "0020000D"
_UID = re.compile(r"[0-9]+(\.[0-9]+)+")  # it goes into an address


class Client:
    def __init__(self, server: Server) -> None:
        self._server, self._busy = server, 0
        session = requests.Session()
        retry = Retry(
            RETRIES,
            connect=0,
            read=False,
            other=0,
            allowed_methods=None,  # storing too: a report has the same UID each time
            status_forcelist=_BUSY,
            backoff_factor=BACKOFF,
            raise_on_status=False,
            retry_after_max=LONGEST_WAIT,
        )
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        session.headers["Accept"] = "application/dicom+json, application/dicom+xml;q=0.5"
        session.hooks["response"].append(_legible)
        if server.token:
            session.auth = self._authorize  # as `auth`, no .netrc replaces it and a redirect elsewhere drops it
        self._client = DICOMwebClient(  # a body that went in chunks could not be sent again
            server.url.rstrip("/"), session, chunk_size=sys.maxsize, timeout=server.timeout, permissive_uid=True
        )
        self._client.set_http_retry_params(retry=False)

    def read_studies(self, folder: Path) -> Intake:
        """Saves into `folder` the instances that are views, and only those. A study that fails is a problem."""
        found, no_views = Intake(), list[Purpose]()
        for study in track(self._search(found.notes), "Retrieving studies"):
            try:
                found.extend(self._read_study(study, folder, no_views))
            except NoAnswerError:  # each further study would wait as long
                raise
            except ServerError as error:
                found.problems.append(Problem(study, str(error)))
        found.notes += left_out_notes(no_views)
        return found

    def store(self, datasets: Sequence[Dataset]) -> None:
        """An object that the server has already counts as stored."""
        with self._asking():
            answer = self._client.store_instances(datasets)
            reasons = [int(own.get("FailureReason") or 0) for own in answer.get("FailedSOPSequence") or ()]
        if refusals := [reason for reason in reasons if reason not in _DUPLICATE]:
            raise ServerError(f"{self._host} refused the report, for reason {refusals[0]} (0x{refusals[0]:04X})")
        if len(answer.get("ReferencedSOPSequence") or ()) + len(reasons) < len(datasets):
            raise ServerError(f"{self._host} did not confirm that it stored the report")

    @property
    def _host(self) -> str:
        return urlsplit(self._server.url).netloc

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._server.token}"
        return request

    def _search(self, notes: list[str]) -> list[str]:
        """Pages until one is empty: a short page may be the server's own limit, and not the end."""
        studies, offset = dict[str, None](), 0
        while len(studies) <= MOST_STUDIES:
            with self._asking():
                page = self._client.search_for_studies(
                    limit=PAGE, offset=offset, search_filters=dict(self._server.filters)
                )
                uids = dict.fromkeys(str(study[_STUDY_UID]["Value"][0]) for study in page)
            if uids.keys() <= studies.keys():
                if uids:
                    notes.append(f"{self._host} ignores paging, so it may hold more than these {len(studies)} studies")
                return list(studies)
            studies |= uids
            offset += len(page)
        raise ServerError(f"{self._host} has over {MOST_STUDIES:,} matching studies: narrow them with --filter")

    def _read_study(self, study: str, folder: Path, no_views: list[Purpose]) -> Intake:
        """`no_views` gains the purpose of each instance that is left out."""
        found, headers, rejected = Intake(), dict[Path, Header](), set[str]()
        with self._asking():
            instances = self._client.retrieve_study_metadata(_checked(study))
        for instance in instances:
            try:
                with reading("an instance"):
                    dataset = _dataset(instance)
                    header = header_of("an instance", dataset)
                    rejected |= rejected_by(dataset)
            except ImageError as error:
                found.problems.append(Problem(study, str(error)))
                continue
            if header:  # the file's name is derived, since a server's text must not choose a path
                headers[folder / f"{derived_uuid(study, header.uids.instance)}.dcm"] = header
            found.skipped += header is None
        unwanted = left_out(headers, rejected)
        no_views += unwanted.values()
        for file in sorted(headers.keys() - unwanted.keys()):
            if not file.exists():
                uids, content = headers[file].uids, BytesIO()
                with self._asking():
                    self._client.retrieve_instance(study, _checked(uids.series), _checked(uids.instance)).save_as(
                        content
                    )
                save(file, content.getvalue())
        found.extend(study_case(study, headers, rejected))
        return found

    @contextmanager
    def _asking(self) -> Iterator[None]:
        """The libraries' messages are not passed on: they quote the address, whose filters may name a patient."""
        try:
            with silenced(module="pydicom"):
                yield
            self._busy = 0
        except EvidraftError:
            raise
        except requests.HTTPError as error:
            status = error.response.status_code if error.response is not None else 0
            self._busy = self._busy + 1 if status in _BUSY else 0
            if self._busy >= MOST_BUSY:
                raise NoAnswerError(f"{self._host} keeps answering HTTP {status}: try again later") from None
            hints = dict.fromkeys((401, 403), ": check the token") | {404: ": check the address"}
            raise ServerError(f"{self._host} answered HTTP {status}{hints.get(status, '')}") from None
        except requests.exceptions.SSLError:
            raise NoAnswerError(
                f"{self._host} has no trusted certificate: set REQUESTS_CA_BUNDLE to its authority's"
            ) from None
        except requests.Timeout:
            raise NoAnswerError(f"{self._host} did not answer within {self._server.timeout:g} s") from None
        except requests.ConnectionError, requests.exceptions.ChunkedEncodingError:
            raise NoAnswerError(f"{self._host} cannot be reached, or broke off its answer") from None
        except Exception:  # whatever the client and pydicom raise for a web page or damaged data
            raise ServerError(f"{self._host} answered with something that is not DICOMweb") from None


def _legible(response: requests.Response, **_: object) -> None:
    """The client reads the reply to a store only where its type has no parameters, and its status is a success."""
    kind = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if response.request.method == "POST" and kind.endswith(("json", "xml")):
        response.headers["Content-Type"] = kind
        if response.status_code == 409:  # its body says which objects failed, and why
            response.status_code = 202


def _dataset(elements: Mapping[str, Any]) -> Dataset:
    """From DICOM JSON. An element that is malformed is left out, since few of them are needed."""
    dataset = Dataset()
    for tag, element in elements.items():
        with suppress(ValueError, TypeError, LookupError, AttributeError, OverflowError):
            if element["vr"] == "SQ":
                dataset.add_new(tag, "SQ", [_dataset(item or {}) for item in element.get("Value") or ()])
            else:
                dataset.update(Dataset.from_json({tag: element}, lambda *_: b""))
    return dataset


def _checked(uid: str) -> str:
    if not _UID.fullmatch(uid):
        raise ServerError("the server gave a UID that is not digits and dots")
    return uid
