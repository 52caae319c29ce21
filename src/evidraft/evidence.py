"""Subjective logic as pure tensor functions.

Equation numbers are those of Zheng and Yu, "Evidential Interactive Learning for Medical Image Captioning" (ICML 2023).
The last axis of `evidence` and `belief` runs over the K classes.
"""

import math

import torch
from torch import Tensor

from evidraft.settings import Evidence

TINY = 1e-12
MAX_LOG_EVIDENCE = 30.0


def to_evidence(output: Tensor, function: Evidence = Evidence.EXPONENTIAL) -> Tensor:
    """The evidence function g of Eq. 6."""
    return output.relu() if function == Evidence.RELU else output.clamp(max=MAX_LOG_EVIDENCE).exp()


def to_log_evidence(output: Tensor, function: Evidence) -> Tensor:
    """ln g, in which evidence is mixed and calibrated."""
    return output.clamp(min=TINY).log() if function == Evidence.RELU else output


def strength(evidence: Tensor) -> Tensor:
    """S, the Dirichlet's strength (Eq. 2, 8)."""
    return evidence.sum(-1) + evidence.shape[-1]


def belief(evidence: Tensor) -> Tensor:
    """Belief mass per class (Eq. 2). With vacuity it sums to one (Eq. 1)."""
    return evidence / strength(evidence).unsqueeze(-1)


def probability(evidence: Tensor) -> Tensor:
    """The Dirichlet's mean (Eq. 3)."""
    return (evidence + 1) / strength(evidence).unsqueeze(-1)


def vacuity(evidence: Tensor) -> Tensor:
    """Uncertainty from lack of evidence (Eq. 2, 4)."""
    return evidence.shape[-1] / strength(evidence)


def dissonance(belief: Tensor) -> Tensor:
    """Uncertainty from conflicting evidence (Eq. 4). Quadratic in K: over a vocabulary, pass the largest beliefs."""
    own, other = belief.unsqueeze(-1), belief.unsqueeze(-2)
    balance = 1 - (other - own).abs() / (other + own).clamp(min=TINY)
    rivals = other * (1 - torch.eye(belief.shape[-1], dtype=belief.dtype, device=belief.device))  # [..., k, j]
    return (belief * (rivals * balance).sum(-1) / rivals.sum(-1).clamp(min=TINY)).sum(-1)


def discount(evidence: Tensor, trust: Tensor) -> Tensor:
    """The evidence whose beliefs are `trust` times these; what they lose becomes vacuity."""
    kept = belief(evidence) * trust.unsqueeze(-1)
    new_vacuity = 1 - trust + trust * vacuity(evidence)
    return kept * evidence.shape[-1] / new_vacuity.unsqueeze(-1)


def negative_log_likelihood(evidence: Tensor, target: Tensor) -> Tensor:
    """ln S - ln α of the target class (Eq. 7, and the first term of Eq. 15)."""
    return strength(evidence).log() - evidence.gather(-1, target.unsqueeze(-1)).squeeze(-1).log1p()


def misleading_evidence_divergence(evidence: Tensor, target: Tensor) -> Tensor:
    """KL[Dir(α̃) || Dir(1)], where α̃ is α without the target's evidence (Eq. 9)."""
    alpha = evidence.scatter(-1, target.unsqueeze(-1), 0.0).double() + 1  # single precision cancels badly here
    total = alpha.sum(-1, keepdim=True)
    normaliser = total.squeeze(-1).lgamma() - alpha.lgamma().sum(-1) - math.lgamma(alpha.shape[-1])
    return (normaliser + ((alpha - 1) * (alpha.digamma() - total.digamma())).sum(-1)).to(evidence.dtype)


def evidential_loss(evidence: Tensor, target: Tensor, kl_weight: float) -> Tensor:
    """The loss of one keyword (Eq. 9) or one word (Eq. 15)."""
    loss = negative_log_likelihood(evidence, target)
    return loss + kl_weight * misleading_evidence_divergence(evidence, target) if kl_weight else loss


def expected_correct_belief(belief: Tensor, accuracy: float) -> Tensor:
    """ECB (Eq. 10, 11), for a model that is right with probability `accuracy`."""
    largest = belief.amax(-1)
    return accuracy * largest + (1 - accuracy) / (belief.shape[-1] - 1) * (belief.sum(-1) - largest)


def expected_wrong_belief(belief: Tensor, accuracy: float) -> Tensor:
    """EWB (Eq. 12)."""
    return 1 - expected_correct_belief(belief, accuracy)


def keyword_query_score(vacuity: Tensor, dissonance: Tensor, accuracy: float) -> Tensor:
    """KQF (Eq. 13). A model no better than chance is guided by vacuity alone."""
    p = max(accuracy, 0.5)
    return (p * vacuity + (p - 0.5) * dissonance) / (2 * p - 0.5)


def keyword_weight(probability: Tensor, uncertainty: Tensor, answers: Tensor) -> Tensor:
    """m (Eq. 14). `answers` is 1 for confirmed, -1 for rejected and 0 for unanswered."""
    return torch.where(answers == 0, (probability > 0.5) * (1 - uncertainty), (answers > 0).to(probability.dtype))
