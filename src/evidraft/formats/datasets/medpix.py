"""MedPix 2.0. Its fields say what kind of picture each is; only the captions say what it shows."""

import re
from pathlib import Path
from typing import Any

from evidraft.cases import Case, Split
from evidraft.formats.datasets.layout import image_folder, main_file, read_json, read_table
from evidraft.formats.intake import Intake
from evidraft.reading.vocabulary import Role

_SPLITS = {"train": Split.TRAIN, "dev": Split.VALIDATION, "test": Split.TEST}
_MODALITIES = {"CT": "CT", "MR": "MRI"}
_PLANES = {"Axial": "axial", "Transverse": "axial", "Coronal": "coronal", "Sagittal": "sagittal"}
_TECHNIQUES = {
    "contrast-enhanced": r"\bIV\b|w/G",
    "T1-weighted": "T1W",
    "T2-weighted": "T2 weighted",
    "FLAIR": "FLAIR",
    "STIR": "STIR",
    "diffusion-weighted": "DWI|ADC",
    "angiography": "Angiography",
}
_REGIONS = {
    "Brain and Neuro": "brain",
    "Chest, Pulmonary": "chest",
    "Eye and Orbit": "orbit",
    "Head and Neck": "head and neck",
    "Spine": "spine",
    **dict.fromkeys(("Abdomen", "Gastrointestinal"), "abdomen"),
}


def read(path: Path) -> Intake | None:
    descriptions = main_file(path, "Descriptions.json", "MedPix-2-0/Descriptions.json")
    if descriptions is None:
        return None
    home = descriptions.parent
    splits = {
        row.cells["U_id"]: split
        for name, split in _SPLITS.items()
        if (listing := main_file(home, f"splitted_dataset/descriptions_{name}.jsonl"))
        for row in read_table(listing, "U_id")
    }
    images = image_folder(home, "images")
    return Intake(
        [
            Case(
                item["image"],
                item["U_id"],
                (images / f"{item['image']}.png",),
                caption=(item["Description"].get("Caption") or "").strip() or None,
                split=splits.get(item["U_id"]),
                header=_facts(item),
            )
            for item in read_json(descriptions)
        ]
    )


def _facts(item: dict[str, Any]) -> tuple[tuple[str, str], ...]:
    method = item["Description"].get("Modality") or ""
    facts = [
        (Role.MODALITY, _MODALITIES.get(item["Type"])),
        (Role.PLANE, _PLANES.get(item["Description"].get("Plane"))),
        *((Role.TECHNIQUE, name) for name, pattern in _TECHNIQUES.items() if re.search(pattern, method)),
        (Role.REGION, _REGIONS.get(item.get("Location", ""))),
    ]
    return tuple((str(role), term) for role, term in facts if term)
