"""The demo on real images: MedPix 2.0, downloaded from its publishers."""

import hashlib
import re
import tempfile
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import requests

from evidraft.cases import Split
from evidraft.demo import SHOWN, Demo, review
from evidraft.errors import ServerError, WorkspaceError
from evidraft.formats.tables import read_keywords
from evidraft.progress import track
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Role, Vocabulary
from evidraft.settings import Settings
from evidraft.workspace import Workspace

HOME = "https://github.com/CHILab1/MedPix-2.0"
ARCHIVE = f"{HOME}/archive/d3bc431576ec8041114806ec3eb58d75adf45029.zip"
DESCRIPTIONS_SHA256 = "6dac623d397c7ff419db7693b0c4d4aeca714684c54f018e31df43d2634df2af"
TERMS = f"""MedPix 2.0 (arXiv 2407.02994) is published at {HOME}.
Its cases come from MedPix, a collection of the US National Library of Medicine.
The repository states no licence, and evidraft grants you none: check the terms of both before you
use the images or captions beyond this demo, or pass on them or a model trained on them.
"""
TIMEOUT = 60
MOST_BYTES = 4 * 2**30
# Only these are unpacked, so no name in the archive can choose a path.
_WANTED = re.compile(r"[^/]+/MedPix-2-0/(Descriptions\.json|images/\w+\.png|splitted_dataset/descriptions_\w+\.jsonl)")


def run_medpix_demo(folder: Path, settings: Settings) -> Demo:
    """Trains on the publishers' training split, and shows cases of their test split."""
    workspace = Workspace(folder / "medpix-workspace")
    imported = workspace.import_cases(download(folder / "medpix"))
    trained = workspace.train(settings)
    vocabulary = Vocabulary(read_keywords(trained.proposal) if trained.proposal else workspace.keywords())
    reader, findings = Reader(vocabulary), set(vocabulary.with_role(Role.FINDING))
    tested = {case.patient: case for case in workspace.cases() if case.split == Split.TEST}.values()
    truths = ((case, set(reader.stated(case.caption or ""))) for case in tested)
    showcases = [
        review(workspace, replace(case, caption=None), {vocabulary.names[keyword]: "" for keyword in sorted(truth)})
        for case, truth in [(case, truth) for case, truth in truths if truth & findings][:SHOWN]
    ]
    notice = (
        f"These are real images from MedPix 2.0; {len(imported.problems)} could not be read. Findings and sites were "
        "proposed from the captions and read in them by evidraft, so the truth shown is model-labelled."
    )
    return Demo(workspace.path, workspace.evaluate(), showcases, notice, vocabulary.names[min(findings, default=0)])


def download(folder: Path) -> Path:
    """The data set's folder. It appears whole or not at all, and is downloaded once."""
    if folder.exists():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".unfinished-") as scratch:
            archive, staged = Path(scratch) / "archive.zip", Path(scratch) / "medpix"
            _fetch(archive)
            _unpack(archive, staged)
            staged.rename(folder)
    except OSError as error:
        raise WorkspaceError(f"{folder} cannot be written: {error.strerror}") from None
    return folder


def _fetch(archive: Path) -> None:
    host = urlsplit(ARCHIVE).netloc
    try:
        with requests.get(ARCHIVE, stream=True, timeout=TIMEOUT) as response, archive.open("wb") as file:
            if not response.ok:
                raise ServerError(f"{host} answered HTTP {response.status_code} for MedPix: try again later")
            for chunk in response.iter_content(2**20):
                file.write(chunk)
                if file.tell() > MOST_BYTES:
                    raise ServerError(f"the download is over the limit of {MOST_BYTES // 2**30} GiB")
    except requests.RequestException:
        raise ServerError(f"{host} cannot be reached, or the download was interrupted: try again") from None


def _unpack(archive: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as opened:
            wanted = {m[1]: entry for entry in opened.infolist() if (m := _WANTED.fullmatch(entry.filename))}
            if sum(entry.file_size for entry in wanted.values()) > MOST_BYTES:
                raise ServerError(f"unpacked, the download is over the limit of {MOST_BYTES // 2**30} GiB")
            descriptions = opened.read(wanted["Descriptions.json"]) if "Descriptions.json" in wanted else b""
            if hashlib.sha256(descriptions).hexdigest() != DESCRIPTIONS_SHA256:
                raise ServerError("the download is not the release of MedPix 2.0 that this demo knows")
            for name, entry in track(list(wanted.items()), "Unpacking MedPix"):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(opened.read(entry))
    except zipfile.BadZipFile, zlib.error:
        raise ServerError("the download is an error page or a part of the archive: try again later") from None
