"""ImageCLEFmedical Caption and ROCOv2, which share a layout."""

import csv
import io
import re
from pathlib import Path

from evidraft.cases import Case
from evidraft.formats.datasets.layout import image_folder, main_file, read_table
from evidraft.formats.intake import Intake
from evidraft.formats.rows import SEPARATORS, read_text, term
from evidraft.formats.tables import split_named
from evidraft.reading.vocabulary import Keyword, key_of

CUI = re.compile(r"C\d{7}")
_CAPTIONS = re.compile(r"(.*caption_prediction_)?(train|valid|test)_(?(1)labels|captions)\.csv", re.IGNORECASE)
# With more columns it is an ordinary case table.
_HEADER = re.compile(r"^\W*(id\W+caption|caption\W+id)\W*?$", re.IGNORECASE | re.MULTILINE)


def read(path: Path) -> Intake | None:
    """A folder gives every split in it, and one file of captions gives its own."""
    named = [
        m for file in (sorted(path.iterdir()) if path.is_dir() else [path]) if (m := _CAPTIONS.fullmatch(file.name))
    ]
    home = (path if path.is_dir() else path.parent).absolute()
    named = [m for m in named if _HEADER.search(read_text(home / m[0])[:2000])]
    if not named:
        return None
    names, found = _concept_names(home), Intake()
    for file, split in ((home / m[0], m[2]) for m in named):
        tagged = main_file(
            home, f"*concept_detection_{split}_labels.csv", f"{split}_concepts.csv", f"{split}_concepts_manual.csv"
        )
        concepts = {row.cells["ID"]: row.items("CUIs") for row in read_table(tagged, "ID", "CUIs")} if tagged else {}
        images = image_folder(home, split, f"{split}_images/{split}", f"{split}_images")
        for row in read_table(file, "ID", "Caption"):
            name, where = row.cells["ID"], f"{file}, line {row.number}"
            keywords = tuple(names.get(cui, cui) for cui in concepts[name]) if name in concepts else None
            views, caption = (images / f"{name}.jpg",), row.cells["Caption"] or None
            found.cases.append(Case(name, "", views, keywords, caption, split=split_named(split, where), origin=where))
    used = {name for case in found.cases for name in case.keywords or ()}
    # As a narrower term, the identifier stays with its keyword for a submission, and no draft writes it.
    found.keywords = [Keyword(name, implied_by=(cui,)) for cui, name in names.items() if name in used]
    return found


def _concept_names(home: Path) -> dict[str, str]:
    """The table has a header in some years and none in others. A name that is taken is told apart by its CUI."""
    mapping = main_file(home, "*cui_mapping*.csv", "*cui_names*.csv")
    text = read_text(mapping) if mapping else ""
    separator = next((letter for letter in text if letter in SEPARATORS), ",")
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    pairs = (sorted(map(term, row[:2]), key=lambda cell: not CUI.fullmatch(cell)) for row in rows if row[1:])
    names, taken = {}, set()
    for cui, name in (pair for pair in pairs if CUI.fullmatch(pair[0])):
        names[cui] = f"{name} ({cui})" if key_of(name) in taken else name
        taken.add(key_of(name))
    return names
