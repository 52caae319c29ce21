"""From images and answers to an opinion on every keyword, and the questions worth asking."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from evidraft import evidence as logic
from evidraft.images.encoder import Features
from evidraft.images.views import Compressor, Views
from evidraft.prediction.familiarity import Familiarity, trust_in
from evidraft.prediction.network import ABSENT, PRESENT, KeywordNetwork, log_evidence_for
from evidraft.prediction.sight import Sight
from evidraft.reading.vocabulary import Role, Vocabulary
from evidraft.settings import QUESTIONS, Network

NEVER = 2.0  # a bar that no probability reaches
WORTH_A_KEY = 0.02  # the least probability of a question, until held-out patients have set it
IMPLIED, EXCLUDED = 0.97, 1e-4  # the probability of a keyword whose answer follows from another's
FINDING_WORTH = 1.25  # a doubt about a finding matters more to a report than one about the plane
UNCALIBRATED = {"scale": 1.0, "shift": 0.0, "presence_bar": NEVER, "absence_bar": NEVER, "asking_bar": WORTH_A_KEY}


@dataclass(frozen=True)
class Opinions:
    """Tensors of [cases, keywords], but for `unfamiliar`."""

    probability: Tensor
    vacuity: Tensor
    dissonance: Tensor
    query_score: Tensor  # KQF (Eq. 13)
    weight: Tensor  # m (Eq. 14)
    predicted: Tensor  # the best guess, or the answer
    surely_present: Tensor  # sure enough for a draft to say, without an answer
    surely_absent: Tensor
    settled: Tensor  # answered, or ruled out by the answer to a rival
    unfamiliar: Tensor  # [cases]

    def without(self, unsure: Tensor) -> Opinions:
        """With the keywords that the reviewer cannot tell neither asked about nor written."""
        return replace(
            self,
            weight=self.weight * ~unsure,
            surely_present=self.surely_present & ~unsure,
            surely_absent=self.surely_absent & ~unsure,
            settled=self.settled | unsure,
        )


def calibrated(log_evidence: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    """Platt scaling of the log evidence, which keeps probability, vacuity and dissonance one consistent opinion."""
    return logic.to_evidence(log_evidence * scale[..., None] + torch.stack([-shift, shift], -1))


class KeywordPredictor(nn.Module):
    """The network, with everything that held-out patients say about how far to trust it."""

    scale: Tensor  # [keywords] of the log evidence
    shift: Tensor  # [keywords] of the log evidence, from absence to presence
    threshold: Tensor  # [] from which a keyword is predicted
    accuracy: Tensor  # [] p of Eq. 10
    presence_bar: Tensor  # [keywords] the probability from which a draft may assert a keyword
    absence_bar: Tensor  # [keywords] the probability of absence from which it may deny one
    asking_bar: Tensor  # [keywords] the probability from which a question pays for its key

    def __init__(
        self,
        vocabulary: Vocabulary,
        size: Network,
        feature_widths: tuple[int, int, int],
        patch_widths: Mapping[str, int] | None = None,
        implications: Sequence[tuple[str, str]] = (),
    ) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.compressor = Compressor(*feature_widths)
        self.familiarity = Familiarity(feature_widths[1])
        self.network = KeywordNetwork(len(vocabulary), size)
        self.sight = Sight(len(vocabulary), patch_widths or {})
        pairs = ([vocabulary.get(name) for name in pair] for pair in implications)
        self._implications = torch.tensor([own for own in pairs if None not in own], dtype=torch.long).view(-1, 2).T
        for name, value in UNCALIBRATED.items():
            self.register_buffer(name, torch.full((len(vocabulary),), value))
        self.register_buffer("threshold", torch.tensor(0.5))
        self.register_buffer("accuracy", torch.tensor(0.5))

    def look(self, cases: Sequence[Sequence[Features]]) -> tuple[Views, Tensor]:
        """The cases' views, and how strange each case is."""
        views = self.compressor(cases)
        if self.sight.share.any():
            views = replace(views, sight=(self.sight.share[..., None] * self.leanings(views, cases)[1]).sum(2))
        return views, self.familiarity.strangeness(cases)

    def leanings(self, views: Views, cases: Sequence[Sequence[Features]]) -> tuple[Tensor, Tensor]:
        """The network's log evidence before any answer, and [cases, keywords, lenses, 2] how each lens differs from it.

        A lens knows no answers. As only its difference is added, an answer moves the other keywords as far as ever.
        """
        plain = self.log_evidence(views, self.scale.new_zeros(len(views), len(self.scale), dtype=torch.long))
        seen = log_evidence_for(self.network.prevalence.logit()[:, None] + self.sight(cases))
        return plain, (seen - plain[:, :, None]) * views.present.any(1)[:, None, None, None]

    @torch.no_grad()
    def log_evidence(self, views: Views, answers: Tensor) -> Tensor:
        parts = (slice(start, start + 128) for start in range(0, len(views), 128))
        return torch.cat([self.network.log_evidence(views.select(rows), answers[rows]) for rows in parts])

    def forward(self, views: Views, strangeness: Tensor, answers: Tensor) -> Opinions:
        ruled_out = self._ruled_out(answers)
        answers = answers.masked_fill(ruled_out, -1)
        settled, trust = answers != 0, trust_in(strangeness)[:, None]
        evidence = self._share_exclusive(calibrated(self.log_evidence(views, answers), self.scale, self.shift), settled)
        # With little trust the best estimate is the keyword's prevalence, and not the one half of Eq. 3.
        probability = torch.lerp(self.network.prevalence, logic.probability(evidence)[..., PRESENT], trust)
        probability = torch.where(settled, (answers > 0).float(), self._following(probability, answers))
        evidence = logic.discount(evidence, trust)
        vacuity = logic.vacuity(evidence) * ~settled
        dissonance = logic.dissonance(logic.belief(evidence)) * ~settled
        score = logic.keyword_query_score(vacuity, dissonance, float(self.accuracy))

        predicted = probability >= self.threshold
        for group in self.vocabulary.exclusive_groups:
            probability[:, group] /= probability[:, group].sum(1, keepdim=True).clamp(min=1)
            predicted[:, group] &= nn.functional.one_hot(probability[:, group].argmax(1), len(group)).bool()
        seen = (
            (strangeness[:, None] <= 1) & views.present.any(1, keepdim=True) & ~settled
        )  # guesses count only on a familiar image
        return Opinions(
            probability,
            vacuity,
            dissonance,
            score,
            logic.keyword_weight(probability, score, answers),
            predicted,
            surely_present=seen & predicted & (probability >= self.presence_bar),
            surely_absent=(seen & ~predicted & (1 - probability >= self.absence_bar)) | ruled_out,
            settled=settled,
            unfamiliar=strangeness > 1,
        )

    def questions(self, opinions: Opinions, most: int = QUESTIONS) -> list[list[int]]:
        """For each case, the unanswered keywords that are most worth asking about, best first."""
        worth = torch.tensor([FINDING_WORTH if role == Role.FINDING else 1.0 for role in self.vocabulary.roles])
        worth = torch.where(opinions.unfamiliar.cpu()[:, None], 1.0, worth)  # there, first ask what the image is
        score = (opinions.query_score.cpu() * worth).masked_fill(opinions.settled.cpu(), -1)
        ranked = score.argsort(dim=1, descending=True, stable=True)[:, :most].tolist()
        return [row[:count] for row, count in zip(ranked, (~opinions.settled).sum(1).tolist(), strict=True)]

    def worthwhile(self, opinions: Opinions) -> list[list[int]]:
        """Of each case's questions, those that may pay for their key: it may well hold, and no draft has it already."""
        pays = (opinions.probability >= self.asking_bar) & ~opinions.surely_present | opinions.unfamiliar[:, None]
        cases = zip(self.questions(opinions), pays.cpu().numpy(), strict=True)
        return [[keyword for keyword in questions if own[keyword]] for questions, own in cases]

    def _following(self, probability: Tensor, answers: Tensor) -> Tensor:
        """Where one keyword never comes without another, a yes to the first and a no to the second each tell both."""
        first, second = self._implications.to(answers.device)
        implied = torch.zeros_like(probability).index_add(1, second, (answers[:, first] > 0).float()) > 0
        excluded = torch.zeros_like(probability).index_add(1, first, (answers[:, second] < 0).float()) > 0
        probability = torch.where(excluded & ~implied, probability.clamp(max=EXCLUDED), probability)
        return torch.where(implied & ~excluded, probability.clamp(min=IMPLIED), probability)

    def _ruled_out(self, answers: Tensor) -> Tensor:
        ruled_out = torch.zeros_like(answers, dtype=torch.bool)
        for group in self.vocabulary.exclusive_groups:
            ruled_out[:, group] = (answers[:, group] > 0).any(1, keepdim=True) & (answers[:, group] == 0)
        return ruled_out

    def _share_exclusive(self, evidence: Tensor, settled: Tensor) -> Tensor:
        """Adds evidence against the keywords of an exclusive group until their probabilities sum to at most one."""
        for group in self.vocabulary.exclusive_groups:
            own = evidence[:, group]
            total = (logic.probability(own)[..., PRESENT] * ~settled[:, group]).sum(1, keepdim=True)
            evidence[:, group, ABSENT] += logic.strength(own) * (total - 1).relu()
        return evidence
