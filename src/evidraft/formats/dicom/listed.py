"""The DICOM files and folders that a table lists for one case."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from evidraft.cases import Case, Stack
from evidraft.errors import ImageError
from evidraft.formats.dicom.header import Header, Rejection, read_object
from evidraft.formats.dicom.stacks import views_in, volumes_of
from evidraft.formats.dicom.studies import arranged, by_patient, stacked, with_facts
from evidraft.images.files import file_and_frame, is_dicom
from evidraft.images.sampling import MOST_VIEWS, USUAL_VIEWS


@dataclass
class _Study:
    listed: list[Path] = field(default_factory=list)
    views: set[Path] = field(default_factory=set)  # those that the listed ones stand for
    headers: dict[Path, Header] = field(default_factory=dict)
    unreadable: list[Path] = field(default_factory=list)


def with_studies(case: Case, patient: str, folders: Mapping[Path, Sequence[Path]]) -> Case:
    """`folders` has the files in each of the case's images that is a folder."""
    named = dict.fromkeys(file_and_frame(view)[0] for view in case.images)
    contents = {file: _content(file) for own in named for file in folders.get(own, [own])}
    headers = {file: content for file, content in contents.items() if isinstance(content, Header)}
    rejected = {uid for content in contents.values() if isinstance(content, Rejection) for uid in content.instances}
    if not case.stacks:
        studies = defaultdict[object, _Study](_Study)
        for at, view in enumerate(case.images):
            file, frame = file_and_frame(view)
            files = folders.get(file, [file])
            own = {file: headers[file] for file in files if file in headers}
            keys = {(header.uids.study, header.patient) for header in own.values()}
            is_one = len(keys) == 1 == len(by_patient(own))
            study = studies[keys.pop() if is_one else at]
            study.listed.append(view)
            if is_one:
                study.headers |= own
                study.views.update([view] if frame else (v for file in own for v in views_in(file, own[file])))
                study.unreadable += [file for file in files if isinstance(contents[file], ImageError)]
        case = _with_stacks(case, list(studies.values()), rejected)
    known = [headers.get(file_and_frame(view)[0]) for view in case.images]
    patient = patient or next((header.patient for header in known if header and header.patient), case.patient)
    return with_facts(replace(case, patient=patient), known)


def _content(file: Path) -> Header | Rejection | ImageError | None:
    try:
        return read_object(file) if is_dicom(file) else None
    except ImageError as error:
        return ImageError(str(error))


def _with_stacks(case: Case, studies: Sequence[_Study], rejected: set[str]) -> Case:
    if all(map(_is_chosen, studies)):
        return _as_listed(case, studies[0].headers) if len(studies) == 1 else case
    views, stacks = list[Path](), list[Stack]()
    for study in studies:
        alone = study.listed
        if not _is_chosen(study):
            found, faults = arranged(study.headers, rejected, study.views)
            stacks += [replace(stack, start=stack.start + len(views)) for stack in found.stacks]
            views += found.images
            lacking = sorted(study.views - {v for file, own in study.headers.items() for v in views_in(file, own)})
            alone = [*study.unreadable, *faults, *lacking][:1] or ([] if found.images else study.listed)
        stacks += [Stack("", len(views) + at, 1) for at in range(len(alone))]
        views += alone
    return replace(case, images=tuple(views), stacks=tuple(stacks), rejected=tuple(sorted(rejected)))


def _as_listed(case: Case, headers: Mapping[Path, Header]) -> Case:
    """A few views are all seen, stacked or not. They get their stacks where that keeps their order, as in an export."""
    found = stacked(list(volumes_of(headers)), {}) if len(case.images) <= USUAL_VIEWS else case
    return replace(case, stacks=found.stacks) if found.images == case.images else case


def _is_chosen(study: _Study) -> bool:
    """Whether the user picked these views one by one, as against naming a series or listing all of its slices."""
    if not study.headers:
        return True
    if study.views != set(study.listed) or len(study.views) > MOST_VIEWS:
        return False
    numbers = defaultdict[str, set[float]](set)
    for header in study.headers.values():
        numbers[header.uids.series].add(header.number)
    has_gaps = any(max(own) - min(own) >= len(own) for own in numbers.values())
    frames = sum(len(header.slices) for header in study.headers.values())
    return len(study.views) <= USUAL_VIEWS or has_gaps or len(study.views) < frames
