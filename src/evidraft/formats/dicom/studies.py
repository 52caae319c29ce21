"""From DICOM instances to cases: one case a study, with all of its views."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from evidraft.cases import Case, Problem, Stack
from evidraft.errors import ImageError
from evidraft.formats.dicom.header import Header, Rejection, agreed, read_object
from evidraft.formats.dicom.purpose import Purpose
from evidraft.formats.dicom.stacks import Volume, volumes_of
from evidraft.formats.intake import Intake, resolved
from evidraft.images.files import file_and_frame
from evidraft.images.pixels import BlankError, fault_of, file_digest, read_shown
from evidraft.images.sampling import sample_of
from evidraft.parallel import in_threads
from evidraft.progress import track

FEW = 10  # faults with one cause that are named one by one
Faults = dict[Path, ImageError]


def read_studies(files: Sequence[Path], folder: Path) -> Intake:
    """A file with no study UID is a case of its own, named by its path within `folder`."""
    found, studies = Intake(), defaultdict[tuple[str, str], dict[Path, Header]](dict)
    rejected = defaultdict[str, set[str]](set)
    for file in track(files, "Reading DICOM headers"):  # pydicom holds the interpreter's lock, so threads only cost
        name = file.relative_to(folder).as_posix()
        try:
            content = read_object(file)
        except ImageError as error:
            found.problems.append(Problem(name, str(error)))
            continue
        if isinstance(content, Header):
            studies[content.uids.study or name, content.patient][resolved(file)] = content
            continue
        found.skipped += 1
        if isinstance(content, Rejection):
            rejected[content.study] |= content.instances
    uses, named, withdrawn = Counter[str](), [], set[str]().union(*rejected.values())
    for (study, _), mixed in sorted(studies.items()):
        for headers in by_patient(mixed):
            uses[study] += 1  # careless anonymisation gives several patients one study UID
            own = rejected.get(study, set()) | withdrawn.intersection(h.uids.instance for h in headers.values())
            named.append((study if uses[study] == 1 else f"{study}-{uses[study]}", headers, own))
    for reading in in_threads(lambda study: study_case(*study), track(named, "Reading studies")):
        found.extend(reading)
    found.notes += left_out_notes(purpose for _, headers, own in named for purpose in left_out(headers, own).values())
    if alone := rejected.keys() - uses.keys():
        found.notes.append(f"rejection notes count only beside their images, which {len(alone)} studies lack here")
    return found


def by_patient(headers: Mapping[Path, Header]) -> list[dict[Path, Header]]:
    """A file that names no issuer goes with the others of its id, unless those name several."""
    issuers = defaultdict[str, set[str]](set)
    for header in headers.values():
        issuers[header.patient] |= {header.issuer} - {""}
    patients = defaultdict[tuple[str, str], dict[Path, Header]](dict)
    for file, header in headers.items():
        patients[header.patient, header.issuer if len(issuers[header.patient]) > 1 else ""][file] = header
    return [patients[patient] for patient in sorted(patients)]


def study_case(case_id: str, headers: Mapping[Path, Header], rejected: Collection[str] = ()) -> Intake:
    """The case of those views that can be read, and a problem for each fault of the others."""
    case, faults = arranged(headers, rejected)
    found = Intake(problems=[Problem(case_id, cause) for cause in _causes(faults)])
    if case.images:
        own = [headers[file_and_frame(view)[0]] for view in case.images]
        found.cases.append(with_facts(replace(case, id=case_id, patient=own[0].patient), own))
        found.decoded = {view: header.uids for view, header in zip(case.images, own, strict=True)}
    return found


def with_facts(case: Case, headers: Sequence[Header | None]) -> Case:
    """With what its views' headers say, where the case says nothing itself. Only their facts overrule it."""
    known = [header for header in headers if header]
    return replace(
        case,
        header=agreed(header.facts if header else () for header in headers) or case.header,
        issuer=case.issuer or next((own.issuer for own in known if own.issuer and own.patient == case.patient), ""),
        date=case.date or next((own.date for own in known if own.date), None),
        description=case.description or next((own.description for own in known if own.description), ""),
    )


def left_out(headers: Mapping[Path, Header], rejected: Collection[str] = ()) -> dict[Path, Purpose]:
    """The images that are no views, and why. Localizers, masks and captures stay where there is nothing better."""
    purposes = {f: Purpose.REJECTED if own.uids.instance in rejected else own.purpose for f, own in headers.items()}
    shown = {headers[file].exposure for file, purpose in purposes.items() if purpose == Purpose.VIEW}
    for file, purpose in purposes.items():
        if purpose == Purpose.RAW and not any(_is_twin(headers[file].exposure, other) for other in shown):
            purposes[file] = Purpose.VIEW
    present = set(purposes.values())
    ranks = ({Purpose.VIEW}, {Purpose.CAPTURE}, {Purpose.LOCALIZER, Purpose.MAP})
    kept = next((rank for rank in ranks if rank & present), set())
    return {file: purpose for file, purpose in purposes.items() if purpose not in kept}


def left_out_notes(purposes: Iterable[Purpose]) -> list[str]:
    """One line for a whole import."""
    counts = Counter(purposes)
    listed = ", ".join(f"{purpose} ({counts[purpose]:,})" for purpose in Purpose if counts[purpose])
    return [f"left out, since they are no views of the patient: {listed}"] if counts else []


def arranged(
    headers: Mapping[Path, Header], rejected: Collection[str] = (), only: Collection[Path] | None = None
) -> tuple[Case, Faults]:
    """A nameless case of the study's views, or of those in `only`, and what is wrong with those that it lacks.

    Decoding thousands of slices would take minutes. So it decodes those that the model sees and those whose files look
    cut off, and a whole stack only where one of these fails.
    """
    unwanted, verdicts = left_out(headers, rejected), dict[Path, ImageError | None]()
    wanted = _without_copies({file: header for file, header in headers.items() if file not in unwanted})
    volumes = [v._replace(views=[own for own in v.views if only is None or own in only]) for v in volumes_of(wanted)]
    doubted = {view for volume in volumes for view in volume.views if headers[file_and_frame(view)[0]].is_cut}
    verdicts |= {view: fault_of(view) for view in doubted}
    while True:
        case = stacked(volumes, verdicts)
        fresh = {view: fault_of(view) for at in sample_of(case) if (view := case.images[at]) not in verdicts}
        verdicts |= fresh
        if not (failed := {view for view, fault in fresh.items() if fault}):
            break
        doubted = {view for volume in volumes if failed.intersection(volume.views) for view in volume.views}
        verdicts |= {view: fault_of(view) for view in doubted - verdicts.keys()}
    kept = set(case.images)
    faults = {view: fault for view, fault in sorted(verdicts.items()) if fault and view not in kept}
    return replace(case, rejected=tuple(sorted(rejected))), faults


def stacked(volumes: Sequence[Volume], verdicts: Mapping[Path, ImageError | None]) -> Case:
    """A blank slice is part of its volume, as the air beside a head is. A damaged one is not."""
    views, stacks = list[Path](), list[Stack]()
    for _, series in groupby(volumes, lambda volume: volume.series):
        first = len(stacks)
        for volume in series:
            own = [view for view in volume.views if isinstance(verdicts.get(view), BlankError | None)]
            blank = tuple(at for at, view in enumerate(own) if verdicts.get(view))
            if len(blank) < len(own):
                stacks.append(Stack(volume.name, len(views), len(own), len(stacks) - first, blank))
                views += own
    return Case("", images=tuple(views), stacks=tuple(stacks))


def _without_copies(headers: Mapping[Path, Header]) -> dict[Path, Header]:
    """The first of each image's copies. Careless anonymisation gives many slices one UID, so that alone is no proof."""
    alike = defaultdict[object, list[Path]](list)
    for file, own in headers.items():
        alike[own.uids.instance or file, own.uids.series, own.number, own.slices].append(file)
    kept = {file for files in alike.values() for file in (_distinct(files) if len(files) > 1 else files)}
    return {file: header for file, header in headers.items() if file in kept}


def _distinct(files: Sequence[Path]) -> Iterable[Path]:
    """By their bytes where those are equal, which is quick, and otherwise by what they show."""
    for identity in (file_digest, _shown_digest):
        firsts = dict[object, Path]()
        for file in files:
            try:
                firsts.setdefault(identity(file), file)
            except ImageError:
                firsts[file] = file
        if len(files := list(firsts.values())) == 1:
            break
    return files


def _shown_digest(file: Path) -> str:
    return hashlib.sha256(read_shown(file).tobytes()).hexdigest()


def _is_twin(raw: Sequence[str], shown: Sequence[str]) -> bool:
    return all(own == other or not (own and other) for own, other in zip(raw, shown, strict=True))


def _causes(faults: Faults) -> list[str]:
    """One line for each cause, with its first file: a series that has no decoder would otherwise give thousands."""
    alike = defaultdict[str, list[ImageError]](list)
    for fault in {str(fault): fault for fault in faults.values()}.values():
        alike[str(fault).rpartition(": ")[2]].append(fault)
    return [
        line
        for own in alike.values()
        for line in (map(str, own) if len(own) <= FEW else [f"{own[0]} (and likewise {len(own) - 1:,} more)"])
    ]
