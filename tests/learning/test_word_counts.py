"""What training counts a part at a time equals what it would count all at once."""

from random import Random

import torch

from evidraft.learning import fit_decoder
from evidraft.reading.language.tokens import words_of
from evidraft.reading.mining.corpus import TaggedText, count_patients, shared_words


def test_word_vectors_do_not_depend_on_how_many_captions_are_counted_at_once(monkeypatch):
    chance = Random(0)
    captions = [chance.choices(range(30), k=chance.randrange(12)) for _ in range(50)]
    whole = fit_decoder.word_vectors(captions, 30)
    monkeypatch.setattr(fit_decoder, "COUNTED_AT_ONCE", 7)
    assert torch.equal(fit_decoder.word_vectors(iter(captions), 30), whole)


def test_a_word_counts_once_for_a_patient_whose_reports_lie_apart():
    chance = Random(0)
    reports = [TaggedText(f"p{n % 9}", " ".join(f"w{chance.randrange(25)}" for _ in range(3))) for n in range(30)]
    expected = count_patients((report.patient, word) for report in reports for word in words_of(report.text))
    assert list(shared_words(reports).items()) == list(expected.items())
