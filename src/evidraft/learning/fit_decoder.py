"""Training the decoder (Eq. 15), and fitting DMMCS to it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

import numpy as np
import torch
from scipy import sparse
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from evidraft import evidence as logic
from evidraft.decoding.decoder import MAX_WORDS
from evidraft.decoding.dmmcs import ENDING_NEGATION, NEGATING
from evidraft.decoding.words import END, START, UNKNOWN, padded
from evidraft.drafting.model import Model, Query
from evidraft.images.spool import SpooledViews
from evidraft.learning.examples import Example, labels_of, weights_of
from evidraft.learning.loop import Rehearsal, optimise, perturbed
from evidraft.learning.metrics import finding_f1
from evidraft.parallel import batches
from evidraft.progress import track
from evidraft.reading.answers import Answers
from evidraft.reading.language.tokens import tokenize, words_of
from evidraft.reading.lexicon import GLUE
from evidraft.reading.sections import sentences_of
from evidraft.settings import Writer

NOISE = 2.0
ALPHAS = (0.0, 0.15, 0.3, 0.5, 0.7, 0.85)
MOST_TO_TUNE_ON = 96
EMBEDDING_WIDTH = 64
CONTEXT = 4  # words on either side
COUNTED_AT_ONCE = 2048  # captions


def fit_decoder(
    model: Model, examples: Sequence[Example], trust: Sequence[Sequence[float]] = (), rehearsal: Rehearsal | None = None
) -> None:
    """`trust` weighs the words of each caption (Eq. 16). Without it, only a person's words count."""
    decoder, size, device = model.decoder, model.description.settings.decoder, model.device
    views = SpooledViews(model.predictor.compressor, [example.views for example in examples])
    labels, weights = labels_of(examples, len(model.vocabulary)).to(device), weights_of(examples).to(device)
    lengths = torch.tensor([len(caption) - 1 for caption in _framed(model, examples)])
    mean_length = lengths.float().mean()

    def loss(rows: Tensor) -> Tensor:
        seen = perturbed(views.select(rows), NOISE)
        # With an image, some true keywords will be neither asked about nor predicted.
        missed = (torch.rand(labels[rows].shape, device=device) < 0.15) & seen.present.any(1, keepdim=True)
        longest = int(lengths[rows].max())
        words = padded(list(_framed(model, (examples[row] for row in rows.tolist())))).to(device)
        word_weights = weights[rows, None].repeat(1, longest)
        for at, row in enumerate(rows.tolist()):
            if own := (trust[row] if row < len(trust) else _written_words(examples[row])):
                word_weights[at, : len(own)] *= weights.new_tensor(own[:longest])
        states = decoder(words[:, :-1], decoder.remember(seen, (labels[rows] & ~missed).float()))
        real = (torch.arange(longest) < lengths[rows, None]).to(device)
        losses = logic.evidential_loss(decoder.evidence(states[real]), words[:, 1:][real], size.kl_weight)
        return (losses * word_weights[real]).sum() / (len(rows) * mean_length)

    optimise(decoder, loss, lengths, size.epochs, size.learning_rate, "Learning to write", rehearsal)


def fit_tags(model: Model, examples: Sequence[Example]) -> None:
    """A tag's embedding is the centroid of the words by which the archive names it."""
    table, vectors = model.tags, word_vectors(_encoded(model, examples), len(model.words))
    terms = map(model.composer.habits.term, range(len(model.vocabulary)))
    names = (model.words.encode(word for word in words_of(term) if word not in GLUE) for term in terms)
    tags = torch.stack([vectors[name].sum(0) for name in names])
    table.similarity = (vectors @ torch.nn.functional.normalize(tags).T).to(model.device)
    table.negates, table.ends_negation = (
        torch.tensor([word in cues for word in model.words.words], device=model.device)
        for cues in (NEGATING, ENDING_NEGATION)
    )
    table.fit_mmcs(_encoded(model, examples), [example.keywords for example in examples])


def word_vectors(captions: Iterable[Sequence[int]], words: int) -> Tensor:
    """Unit vectors from the archive's own co-occurrences: the SVD of positive pointwise mutual information."""
    counts = sparse.csr_array((words, words))
    for some in batched(captions, COUNTED_AT_ONCE, strict=False):
        counts += _cooccurrences(some, words)
    counts = (counts + counts.T).tocoo()
    totals = counts.sum(1)
    counts.data = np.log(counts.data * totals.sum() / (totals[counts.row] * totals[counts.col])).clip(min=0)
    vectors = randomized_svd(counts.tocsr(), min(EMBEDDING_WIDTH, words), random_state=0)[0] * (totals > 0)[:, None]
    return torch.nn.functional.normalize(torch.from_numpy(vectors).float())


@torch.no_grad()
def choose_alpha(model: Model, held_out: Sequence[Example]) -> None:
    """The α at which guided beam search, given the true keywords, words the findings best."""
    cases = [example for example in held_out if example.keywords]
    cases = cases[:: len(cases) // MOST_TO_TUNE_ON + 1]
    if not cases:
        return
    every = range(len(model.vocabulary))
    queries = [Query("", example.views, Answers.from_truth(example.keywords, every)) for example in cases]
    considered = [model.consider(batch) for batch in batches(queries, 32)]
    inputs = [(model.decoder.remember(views, opinions.weight), opinions.weight > 0) for views, opinions in considered]
    scores = {}
    for alpha in track(ALPHAS, "Choosing α"):
        model.tags.alpha.fill_(alpha)
        texts = [" ".join(own[0]) for memory, tags in inputs for own in model.decode(memory, tags, Writer.DMMCS)]
        scores[alpha] = finding_f1(texts, [example.keywords for example in cases], model.reader).micro
    model.tags.alpha.fill_(max(scores, key=scores.__getitem__))


def _cooccurrences(captions: Sequence[Sequence[int]], words: int) -> sparse.csr_array:
    """[words, words]: how often the second follows the first within `CONTEXT`."""
    text = np.array([word for caption in captions for word in (*caption, *[END] * CONTEXT)])
    left, right = (
        np.concatenate([text[cut(gap)] for gap in range(1, CONTEXT + 1)])
        for cut in (lambda g: slice(-g), lambda g: slice(g, None))
    )
    known = (left > UNKNOWN) & (right > UNKNOWN)
    return sparse.coo_array((np.ones(known.sum()), (left[known], right[known])), shape=(words, words)).tocsr()


def _written_words(example: Example) -> list[float]:
    """One for each word of the caption that a person wrote, and zero for a model's; none where all are a person's."""
    if not example.drafted:
        return []
    text = example.caption or ""
    drafted = [range(start, end) for _, start, end in sentences_of(text) if text[start:end] in example.drafted]
    return [float(not any(token.start in own for own in drafted)) for token in tokenize(text)]


def _encoded(model: Model, examples: Iterable[Example]) -> Iterator[list[int]]:
    """Made anew for each use, which costs little beside a step of training, so that an archive's are never all held."""
    return (model.words.encode(words_of(example.caption or "")) for example in examples)


def _framed(model: Model, examples: Iterable[Example]) -> Iterator[list[int]]:
    return ([START, *ids, END][: MAX_WORDS + 1] for ids in _encoded(model, examples))
