"""A synthetic archive with as many cases and keywords as asked for. Its words are made up, and its images are noise."""

import random
from itertools import accumulate, product
from pathlib import Path

import torch
from PIL import Image

from evidraft import Settings, Workspace
from evidraft.cases import Case
from evidraft.images.cache import FeatureCache
from evidraft.images.encoder import EncoderId, Features
from evidraft.images.pixels import file_digest
from evidraft.parallel import batches
from evidraft.workspace.storage.folder import FEATURES

STEMS = ["".join(parts) for parts in product("bdfgklmnprtvz", "aeiou", "bdgklmnrtv", "aeiou", "dlmnrt")]
STATEMENTS = ("There is a {}.", "A small {} is seen.", "A {} is present in the {site}.", "Stable {} near the {site}.")


def wide_cases(count: int, keywords: int) -> list[Case]:
    """Keywords and other words follow Zipf's law. One tag in five is worded by another name than its own."""
    chance = random.Random(0)
    stems = chance.sample(STEMS, 2 * keywords)
    chances = list(accumulate(1 / rank for rank in range(1, keywords + 1)))
    cases = []
    for number in range(count):
        tags, denied, sites = (chance.choices(range(keywords), cum_weights=chances, k=k) for k in (4, 1, 6))
        tags = sorted({*tags, number % keywords})
        names = [f"{stems[tag]}{'oma' if chance.random() < 0.8 else 'ocyst'}" for tag in tags]
        sites = [f"{stems[keywords + site]}um" for site in sites]
        sentences = [chance.choice(STATEMENTS).format(name, site=sites[n]) for n, name in enumerate(names)]
        sentences += [f"The {sites[5]} is normal.", *(f"No {stems[k]}oma." for k in denied if k not in tags)]
        tagged = tuple(f"{stems[tag]}oma" for tag in tags)
        cases.append(Case(f"synthetic-{number}", keywords=tagged, caption=" ".join(sentences)))
    return cases


def wide_workspace(folder: Path, count: int, keywords: int) -> Workspace:
    """Random features of the default encoder's size are put in its cache, so that nothing waits for the encoder."""
    (folder / "images").mkdir(parents=True)
    cases = [
        Case(case.id, images=(folder / "images" / f"{case.id}.png",), keywords=case.keywords, caption=case.caption)
        for case in wide_cases(count, keywords)
    ]
    for case in cases:
        Image.frombytes("L", (8, 8), random.Random(case.id).randbytes(64)).save(case.images[0])
    workspace = Workspace(folder / "workspace")
    workspace.import_cases(cases)
    cache = FeatureCache(workspace.path / FEATURES, EncoderId.from_name(Settings.encoder))
    for batch in batches(cases, 1000):
        cache.put({file_digest(case.images[0]): _random_features() for case in batch})
    return workspace


def _random_features() -> Features:
    return Features(*(torch.randn(shape, dtype=torch.bfloat16) for shape in ((1536,), (1536,), (16, 768))))
