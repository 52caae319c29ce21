"""Trains both captioners, and scores each search with each. Every finished step is kept in a folder."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load, save
from torch import Tensor

from evidraft import files
from evidraft.cases import Case, Problem, Split, is_held_out, patient_splits
from evidraft.decoding.guided import DMMCS
from evidraft.decoding.guided.guidance import Method
from evidraft.device import best_device, fastest_precision
from evidraft.drafting.brief import State
from evidraft.errors import TableError, WorkspaceError
from evidraft.experiments.poster.captioners import ShowAndTell, ViTGPT2, fit
from evidraft.experiments.poster.parts import reduced_tokenizer, see
from evidraft.formats.sources import read_sources
from evidraft.images.sampling import sampled
from evidraft.learning.metrics import bleu, finding_f1, metric_tokens, rouge_l
from evidraft.parallel import batches
from evidraft.progress import track
from evidraft.reading.mining.corpus import is_placeholder_caption
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Role, Vocabulary
from evidraft.settings import Settings
from evidraft.workspace import Workspace

Captioner = ShowAndTell | ViTGPT2
BATCH = 32
WEIGHTED = "dmmcs-hd"


@dataclass(frozen=True)
class Plan:
    table: Path
    keywords: Path | None = None
    tagger: Settings = Settings(quick=True)  # noqa: RUF009
    vit: str = "google/vit-base-patch16-224"
    gpt2: str = "distilbert/distilgpt2"
    alphas: tuple[float, ...] = (0.3, 0.5, 0.7, 0.85, 0.95)
    most_to_tune_on: int = 96
    most_tokens: int = 48


class MethodScores(NamedTuple):
    bleu1: float
    bleu4: float
    rouge_l: float
    finding_f1: float
    tags_stated: float
    milliseconds: float  # for a case


class Comparison:
    def __init__(self, plan: Plan, out: Path) -> None:
        self._plan, self._out, self._device = plan, out, best_device()
        self.sides = _sides(plan.table)
        digest = hashlib.sha256(
            ascii((asdict(plan), self.sides, plan.keywords and plan.keywords.read_bytes())).encode()
        )
        if self._kept("plan.sha256", lambda: digest.hexdigest().encode()) != digest.hexdigest().encode():
            raise WorkspaceError(f"{out} holds the results of other cases or settings: name a new folder")
        captions = [_text(case) for case in self.sides[Split.TRAIN]]
        names = [f" {name.lower()}" for case in self.sides[Split.TRAIN] for name in case.keywords or ()]
        self._tokenizer, self._gpt2_ids = reduced_tokenizer(plan.gpt2, [*captions, *set(names)])

    def rows(self) -> Iterator[tuple[str, str, float | None, MethodScores]]:
        """The captioner, the search, its α and its scores on the test cases."""
        for model in map(self.trained, (ShowAndTell, ViTGPT2)):
            for method in (Method.BEAM, Method.ALL, Method.ANY):
                yield model.name, method, None, self.scores(model, Split.TEST, method)
            for search in (Method.DMMCS, WEIGHTED):
                alpha = self.best_alpha(model)
                yield model.name, search, alpha, self.scores(model, Split.TEST, search, alpha)

    def best_alpha(self, model: Captioner) -> float:
        """By ROUGE-L plus finding F1, on held-out patients."""
        tried = {alpha: self.scores(model, Split.VALIDATION, Method.DMMCS, alpha) for alpha in self._plan.alphas}
        return max(tried, key=lambda alpha: tried[alpha].rouge_l + tried[alpha].finding_f1)

    def scores(self, model: Captioner, side: Split, search: str, alpha: float = 0) -> MethodScores:
        cases = self.sides[side]
        if side == Split.VALIDATION:
            cases = cases[:: (len(cases) - 1) // self._plan.most_to_tune_on + 1]
        file = f"{type(model).__name__}-{side}-{search}-{alpha}.json"
        written = json.loads(self._kept(file, lambda: json.dumps(self._write(model, cases, search, alpha)).encode()))
        texts, reader = written["texts"], Reader(Vocabulary(Workspace(self._out / "workspace").keywords()))
        true = [set(map(reader.vocabulary.get, case.keywords or ())) - {None} for case in cases]
        tags = [set(map(reader.vocabulary.index, self.tags[case.id])) for case in cases]
        ours, theirs = [metric_tokens(text) for text in texts], [metric_tokens(_text(case)) for case in cases]
        stated = sum(len(own & reader.stated(text)) for own, text in zip(tags, texts, strict=True))
        bleu1, *_, bleu4 = bleu(ours, theirs)
        return MethodScores(
            bleu1,
            bleu4,
            rouge_l(ours, theirs),
            finding_f1(texts, true, reader).micro,  # type: ignore[arg-type]
            stated / max(sum(map(len, tags)), 1),
            1000 * written["seconds"] / len(cases),
        )

    @cached_property
    def tags(self) -> dict[str, list[str]]:
        """What a workspace predicts for each case that it was not trained on, with no answers."""
        return json.loads(self._kept("tags.json", lambda: json.dumps(dict(self._predict())).encode()))

    @cached_property
    def seen(self) -> dict[str, Tensor]:
        cases = [case for side in Split for case in self.sides[side]]
        firsts = [sampled(case).images[0] for case in cases]
        kept = self._kept("vit.safetensors", lambda: save({"seen": see(self._plan.vit, firsts)}))
        seen = load(kept)["seen"].to(self._device)
        spread, mean = torch.std_mean(
            seen[: len(self.sides[Split.TRAIN])], 0
        )  # medical images share most of their features
        return dict(zip((case.id for case in cases), (seen - mean) / spread.clamp(min=1e-6), strict=True))

    @cached_property
    def guide(self) -> DMMCS:
        cases = self.sides[Split.TRAIN]
        return DMMCS.fit(list(map(_text, cases)), [case.keywords or () for case in cases])

    def trained(self, kind: type[Captioner]) -> Captioner:
        plan, cases, end = self._plan, self.sides[Split.TRAIN], self._tokenizer.eos_token_id
        seen = torch.stack([self.seen[case.id] for case in cases])
        torch.manual_seed(plan.tagger.seed)
        if kind is ShowAndTell:
            model: Captioner = ShowAndTell(seen.shape[2], len(self._gpt2_ids), end).to(self._device)
        else:
            model = ViTGPT2(plan.vit, plan.gpt2, self._gpt2_ids, end).to(self._device)

        def weights() -> bytes:
            fit(model, seen, [self._tokenizer.encode(_text(case)) for case in cases], plan.most_tokens)
            return save({name: weight.detach() for name, weight in model.named_parameters() if weight.requires_grad})

        model.load_state_dict(load(self._kept(f"{kind.__name__}.safetensors", weights)), strict=False)
        return model.to(fastest_precision(self._device)).eval()

    def _write(self, model: Captioner, cases: Sequence[Case], search: str, alpha: float) -> dict[str, Any]:
        guide, divergence, texts, seconds = self.guide, self.guide.divergence(), [], 0.0
        for batch in track(batches(cases, BATCH), f"{model.name}, {search}"):
            inputs = {"seen": torch.stack([self.seen[case.id] for case in batch]).to(fastest_precision(self._device))}
            tags, start = [self.tags[case.id] for case in batch], time.perf_counter()
            method = Method.DMMCS if search == WEIGHTED else Method(search)
            alphas = divergence.alphas(tags, alpha) if search == WEIGHTED else alpha
            found = guide.search(model, self._tokenizer, inputs, tags, method, alphas, 5, self._plan.most_tokens)
            texts += found
            if search == WEIGHTED:
                divergence.record(found, tags)
            seconds += time.perf_counter() - start
        return {"ids": [case.id for case in cases], "texts": texts, "seconds": seconds}

    def _predict(self) -> Iterator[tuple[str, list[str]]]:
        workspace = Workspace(self._out / "workspace")
        workspace.import_cases([*self.sides[Split.TRAIN], *self.sides[Split.VALIDATION]], self._plan.keywords)
        if not workspace.versions():
            workspace.train(self._plan.tagger)
        vocabulary = Vocabulary(workspace.keywords())
        unseen = [Case(case.id, images=case.images) for case in self.sides[Split.VALIDATION] + self.sides[Split.TEST]]
        for result in workspace.iter_drafts(unseen):
            if isinstance(result, Problem):
                raise TableError(f"{result.id}: {result.error}")
            predicted = (name for name, opinion in result.keywords.items() if opinion.state == State.PREDICTED)
            yield result.id, [name for name in predicted if vocabulary.roles[vocabulary.index(name)] != Role.NORMAL]

    def _kept(self, name: str, make: Callable[[], bytes]) -> bytes:
        if not (self._out / name).exists():
            files.save(self._out / name, make())
        return (self._out / name).read_bytes()


def _sides(table: Path) -> dict[Split, list[Case]]:
    """Where the table names no test cases, they are a share of its patients, chosen as the held-out ones are."""
    cases = [c for c in read_sources(table).cases if c.images and c.keywords is not None and c.caption]
    cases = [case for case in cases if not is_placeholder_caption(case.caption or "")]
    if all(case.split != Split.TEST for case in cases):
        cases = [replace(case, split=Split.TEST) if is_held_out(f"test:{case.patient}") else case for case in cases]
    splits = patient_splits(cases)
    sides = {side: [replace(c, split=side) for c in cases if splits[c.patient] == side] for side in Split}
    if not all(sides.values()):
        raise TableError(f"{table} has too few patients with an image, keywords and a caption")
    return sides


def _text(case: Case) -> str:
    """In lower case, and with the space that GPT-2's words begin with."""
    return " " + " ".join((case.caption or "").lower().split())
