"""From DICOM instances to cases: one case a study, with a sample of its images."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from evidraft.cases import Case, Problem
from evidraft.errors import ImageError
from evidraft.formats.dicom.header import Header, agreed, read_header
from evidraft.formats.intake import Intake, resolved
from evidraft.images.files import file_and_frame, view_of
from evidraft.images.pixels import fault_of
from evidraft.parallel import in_threads
from evidraft.progress import track

MOST_VIEWS = 8


def read_studies(files: Sequence[Path], folder: Path) -> Intake:
    """A file with no study UID is a case of its own, named by its path within `folder`."""
    found, studies = Intake(), defaultdict[tuple[str, str], dict[Path, Header]](dict)
    for file, header in zip(files, in_threads(_header_or_fault, track(files, "Reading DICOM headers")), strict=True):
        name = file.relative_to(folder).as_posix()
        if isinstance(header, ImageError):
            found.problems.append(Problem(name, str(header)))
        elif header:
            studies[header.uids.study or name, header.patient][resolved(file)] = header
        else:
            found.skipped += 1
    uses, named = Counter[str](), []
    for (study, _), headers in sorted(studies.items()):
        uses[study] += 1  # careless anonymisation gives several patients one study UID
        named.append((study if uses[study] == 1 else f"{study}-{uses[study]}", sample_views(headers), headers))
    for reading in in_threads(lambda study: study_case(*study), track(named, "Reading studies")):
        found.extend(reading)
    return found


def _header_or_fault(file: Path) -> Header | ImageError | None:
    try:
        return read_header(file)
    except ImageError as error:
        return error


def study_case(case_id: str, views: Sequence[Path], headers: Mapping[Path, Header]) -> Intake:
    """The case of those views that can be read, and a problem for each fault of the others."""
    faults = {view: fault_of(view) for view in views}
    readable = {view: headers[file_and_frame(view)[0]] for view in views if not faults[view]}
    causes = dict.fromkeys(str(fault) for fault in faults.values() if fault)
    found = Intake(problems=[Problem(case_id, cause) for cause in causes])
    if own := list(readable.values()):
        case = Case(case_id, own[0].patient, tuple(readable), header=agreed(h.facts for h in own))
        found.cases.append(replace(case, issuer=own[0].issuer, date=own[0].date, description=own[0].description))
        found.decoded = {view: header.uids for view, header in readable.items()}
    return found


def sample_views(headers: Mapping[Path, Header]) -> list[Path]:
    """At most MOST_VIEWS, dealt in turn to the series, longest first, and evenly spaced within each."""
    main = {file: header for file, header in headers.items() if not header.auxiliary} or headers
    distinct = {main[file].uids.instance or file: file for file in sorted(main, reverse=True)}
    by_series = defaultdict[str, list[Path]](list)
    for file in sorted(distinct.values(), key=lambda file: (main[file].order, main[file].uids.instance, file)):
        frames = main[file].frames
        by_series[main[file].uids.series] += [view_of(file, n + 1) for n in range(frames)] if frames > 1 else [file]
    series = [by_series[uid] for uid in sorted(by_series, key=lambda uid: (-len(by_series[uid]), uid))]
    turns = [at for turn in range(MOST_VIEWS) for at, views in enumerate(series) if turn < len(views)]
    return [
        series[at][(2 * part + 1) * len(series[at]) // (2 * share)]
        for at, share in Counter(turns[:MOST_VIEWS]).items()
        for part in range(share)
    ]
