"""PEIR Gross, as the script of nlpaueb/bio_image_caption saves it."""

from pathlib import Path

from evidraft.cases import Case, Split
from evidraft.formats.datasets.layout import image_folder, main_file, read_json
from evidraft.formats.intake import Intake
from evidraft.formats.rows import read_text


def read(path: Path) -> Intake | None:
    """Captions come from the JSON file, since those in the TSV files may hold raw line breaks."""
    marker = main_file(path, "peir_gross_captions.json", "peir_gross/peir_gross_captions.json", "peir_gross.tsv")
    if marker is None:
        return None
    home, found = marker.parent, Intake()
    tags = read_json(tagged) if (tagged := main_file(home, "peir_gross_tags.json")) else {}
    splits = {
        line.partition("\t")[0]: split
        for split in (Split.TRAIN, Split.TEST)
        if (listing := main_file(home, f"{split}_images.tsv"))
        for line in read_text(listing).splitlines()
    }
    images = image_folder(home, "peir_gross_images")
    captions = main_file(home, "peir_gross_captions.json") or home / "peir_gross_captions.json"
    for name, caption in read_json(captions).items():
        keywords = tuple(tags[name]) if name in tags else None
        found.cases.append(Case(name, "", (images / name,), keywords, caption.strip() or None, split=splits.get(name)))
    return found
