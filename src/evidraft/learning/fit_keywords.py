"""Training the keyword network (Eq. 7-9, 16)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from evidraft import evidence as logic
from evidraft.images.spool import SpooledViews
from evidraft.learning.examples import Example, known_of, labels_of, prevalence_of, weights_of
from evidraft.learning.feedback import Targets
from evidraft.learning.loop import Rehearsal, optimise, perturbed
from evidraft.prediction.bayes_by_backprop import divergence
from evidraft.prediction.predictor import KeywordPredictor
from evidraft.settings import Network

NOISE = 1.0
MOST_REJECTED = 256


def fit_keywords(
    predictor: KeywordPredictor,
    examples: Sequence[Example],
    size: Network,
    targets: Targets | None = None,
    rehearsal: Rehearsal | None = None,
) -> None:
    """Some true answers are shown with each image, so that the network learns what one answer says about the rest."""
    network, device = predictor.network, predictor.scale.device
    views = SpooledViews(predictor.compressor, [example.views for example in examples])
    known, weights = known_of(examples, len(predictor.vocabulary)).to(device), weights_of(examples).to(device)
    labels, trust = targets or (labels_of(examples, len(predictor.vocabulary)).to(device), known)
    network.prevalence = prevalence_of(labels, trust, weights)
    noes_shown = min(1.0, MOST_REJECTED / max(labels.shape[1], 1))  # nobody rejects a thousand keywords

    def loss(rows: Tensor) -> Tensor:
        truth = labels[rows]
        share_shown = torch.rand(len(rows), 1, device=device) * 0.9 - 0.3  # a third of the cases get no answer
        shown = (torch.rand(truth.shape, device=device) < share_shown * torch.where(truth, 1, noes_shown)) & known[rows]
        evidence = logic.to_evidence(network(perturbed(views.select(rows), NOISE), shown * (2 * truth - 1)))
        losses = logic.evidential_loss(evidence, truth.long().expand(evidence.shape[:-1]), size.kl_weight)
        return ((losses * ~shown * trust[rows]).sum(-1) * weights[rows]).mean() + divergence(network) / len(examples)

    optimise(network, loss, views.counts + 1.0, size.epochs, size.learning_rate, "Learning keywords", rehearsal)
