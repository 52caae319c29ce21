"""The Indiana University chest X-ray collection, in the three forms in which it circulates."""

import re
import tarfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from defusedxml import ElementTree

from evidraft.cases import Case, Problem
from evidraft.errors import TableError
from evidraft.formats.datasets.layout import image_folder, main_file, read_json, read_table
from evidraft.formats.intake import Intake
from evidraft.formats.rows import MOST_BYTES
from evidraft.formats.tables import split_named
from evidraft.reading.sections import joined

# Under a heading that is only a site, the finding is a qualifier: "Aorta/tortuous", "Lung/hypoinflation".
_SITES = {
    *("abdomen", "aorta", "aorta, thoracic", "blood vessels", "bone and bones", "breast", "cardiac shadow"),
    *("cervical vertebrae", "costophrenic angle", "diaphragm", "heart", "heart atria", "heart ventricles", "humerus"),
    *("lumbar vertebrae", "lung", "mediastinum", "pleura", "pulmonary artery", "ribs", "shoulder", "spine"),
    *("thoracic vertebrae", "thorax", "trachea", "trachea, carina"),
}
_CONDITIONS = {"degenerative", "hyperdistention", "hypoinflation"}
_APPEARANCES = {"blunted", "elevated", "enlarged", "flattened", "obscured", "prominent", "tortuous"}
# What has the appearance, innermost first: "Lung/hilum/lymph nodes/enlarged" is no enlarged lung.
_PARTS = {
    **{"lymph nodes": "lymph nodes", "interstitial": "interstitium", "pulmonary artery": "pulmonary artery"},
    **{"blood vessels": "blood vessels", "hilum": "hilum", "heart atria": "atrium", "heart ventricles": "ventricle"},
}


def read_open_i(path: Path) -> Intake | None:
    marker = main_file(path, "ecgen-radiology", "NLMCXR_reports/ecgen-radiology", "NLMCXR_reports.tgz")
    marker = path.absolute() if path.name == "ecgen-radiology" else marker
    if marker is None:
        return None
    home = marker.parent.parent if marker.parent.name == "NLMCXR_reports" else marker.parent
    found, images = Intake(), image_folder(home, "NLMCXR_png", "images")
    for name, content in _xml_files(marker):
        try:
            root = ElementTree.fromstring(content)
        except ElementTree.ParseError as error:
            found.problems.append(Problem(name, f"not XML: {error}"))
            continue
        sections = {part.get("Label"): part.text for part in root.iter("AbstractText")}
        [study] = (element.attrib["id"] for element in root.iter("uId"))
        views = tuple(images / f"{image.attrib['id']}.png" for image in root.iter("parentImage"))
        keywords = _keywords(tag.text or "" for tag in root.iterfind("MeSH/major"))
        caption = _caption(sections.get("FINDINGS"), sections.get("IMPRESSION"))
        indication, comparison = (_text(sections.get(name)) for name in ("INDICATION", "COMPARISON"))
        found.cases.append(Case(study, study, views, keywords, caption, indication=indication, comparison=comparison))
    return found


def read_kaggle(path: Path) -> Intake | None:
    reports = main_file(path, "indiana_reports.csv")
    if reports is None:
        return None
    images, views = image_folder(reports.parent, "images/images_normalized", "images"), defaultdict(list)
    if projections := main_file(reports.parent, "indiana_projections.csv"):
        listed = read_table(projections, "uid", "filename", "projection")
        for row in sorted(listed, key=lambda row: row.cells["projection"]):  # frontal first
            views[row.cells["uid"]].append(images / row.cells["filename"])
    return Intake(
        [
            Case(
                f"CXR{row.cells['uid']}",
                images=tuple(views[row.cells["uid"]]),
                keywords=_keywords(row.items("MeSH")),
                caption=_caption(row.cells["findings"], row.cells["impression"]),
                indication=_text(row.cells.get("indication")),
                comparison=_text(row.cells.get("comparison")),
                origin=f"{reports}, line {row.number}",
            )
            for row in read_table(
                reports, "uid", "MeSH", "findings", "impression", optional=("indication", "comparison")
            )
        ]
    )


def read_r2gen(path: Path) -> Intake | None:
    """It has no tags of its own: they come from either of the other forms, if one lies beside it."""
    annotation = main_file(path, "annotation.json")
    splits = read_json(annotation) if annotation else None
    if annotation is None or not isinstance(splits, dict) or "train" not in splits:
        return None
    tagged = read_kaggle(annotation.parent) or read_open_i(annotation.parent) or Intake()
    tags, images = {case.id: case.keywords for case in tagged.cases}, image_folder(annotation.parent, "images")
    found = Intake()
    for key, items in splits.items():
        for item in items:
            study = re.match(r"CXR\d+", item["id"])
            patient = str(item.get("subject_id") or (study[0] if study else ""))
            views = tuple(images / name for name in item["image_path"])
            split = split_named(item.get("split") or key, str(annotation))  # one copy has blanks for the key "test"
            found.cases.append(
                Case(item["id"], patient, views, tags.get(patient), _caption(item["report"], None), split=split)
            )
    return found


def _xml_files(source: Path) -> Iterator[tuple[str, bytes]]:
    if source.is_dir():
        yield from ((file.name, file.read_bytes()) for file in sorted(source.glob("[!.]*.xml")))
        return
    try:
        with tarfile.open(source) as archive:  # read in memory, and never unpacked
            for member in archive:
                if member.offset_data + member.size > MOST_BYTES:
                    raise TableError(f"{source}: unpacked, it is over the limit of {MOST_BYTES // 2**20} MiB")
                if member.isfile() and Path(member.name).match("[!.]*.xml") and (file := archive.extractfile(member)):
                    yield member.name, file.read()
    except tarfile.TarError, EOFError, zlib.error:
        raise TableError(f"{source}: not a whole tar archive; download it again") from None


def _caption(findings: str | None, impression: str | None) -> str | None:
    return joined({"findings": _text(findings), "impression": _text(impression)}) or None


def _text(text: str | None) -> str:
    return " ".join((text or "").split())


def _keywords(tags: Iterable[str]) -> tuple[str, ...] | None:
    keywords = []
    for tag in tags:
        heading, *qualifiers = (" ".join(part.lower().split()) for part in tag.split("/"))
        if heading == "no indexing":
            return None
        if heading in _SITES:
            keywords += [word for word in qualifiers if word in _CONDITIONS]
            part = next((_PARTS[name] for name in _PARTS if name in (heading, *qualifiers)), heading.partition(",")[0])
            keywords += [f"{word} {part}" for word in qualifiers if word in _APPEARANCES]
        elif heading:
            keywords.append(heading)
    return tuple(dict.fromkeys(keywords)) or None
