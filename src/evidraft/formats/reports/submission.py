"""Drafts as a submission to ImageCLEFmedical Caption."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from evidraft.errors import ReportError
from evidraft.files import save
from evidraft.formats.datasets.imageclef import CUI
from evidraft.formats.reports import Submission
from evidraft.images.files import PICTURE_SUFFIXES
from evidraft.reading.sections import asserting_text
from evidraft.reading.vocabulary import Keyword

if TYPE_CHECKING:
    from evidraft.drafting.results import Result

MOST_CONCEPTS = 100  # the evaluator's limit for one image


def write_submission(path: Path, results: Sequence[Result], task: Submission, keywords: Sequence[Keyword]) -> None:
    """Its cells are not guarded against spreadsheets: they are scored as they stand."""
    ids = [Path(r.id).stem if r.id.lower().endswith(PICTURE_SUFFIXES) else r.id for r in results]
    if twice := [name for name, count in Counter(ids).items() if count > 1]:
        raise ReportError(f"a submission takes each id once, and '{twice[0]}' occurs twice")
    if task in (Submission.CAPTIONS, Submission.CAPTIONS_2023):
        heading, values = (
            "Caption",
            [" ".join(asserting_text(r.drafts[0].text).split()) if r.drafts else "" for r in results],
        )
    else:
        cuis = {k.name: term for k in keywords for term in (k.name, *k.implied_by) if CUI.fullmatch(term)}
        if not cuis:
            raise ReportError("no keyword has a concept identifier: give each its CUI under 'implied_by'")
        heading, values = "CUIs", [_concepts(result, cuis) for result in results]
    rows, text = zip(ids, values, strict=True), io.StringIO()
    if task in (Submission.CAPTIONS_2023, Submission.CONCEPTS_2023):
        text.writelines(f"{name}|{value.replace('|', ' ')}\n" for name, value in rows)
    else:
        csv.writer(text, lineterminator="\n").writerows([("ID", heading), *rows])
    save(path, text.getvalue().encode())


def _concepts(result: Result, cuis: dict[str, str]) -> str:
    ranked = sorted(result.keywords.items(), key=lambda item: -item[1].probability)
    held = [cuis[name] for name, opinion in ranked if name in cuis and opinion.state in ("confirmed", "predicted")]
    return ";".join(list(dict.fromkeys(held))[:MOST_CONCEPTS])
