"""evidraft's own search on each family of captioners."""

import re

import pytest
import torch
from families import CASES, FAMILIES, WIDTH
from hypothesis import given, settings
from hypothesis import strategies as st

from evidraft import DMMCS, EvidraftError
from evidraft.decoding.guided.hf_steps import PretrainedSteps
from evidraft.experiments.poster.captioners import ShowAndTell
from evidraft.experiments.poster.parts import reduced_tokenizer

GUIDE, TAGS = DMMCS({}, {}), [["cardiomegaly", "pleural effusion"], ["mass"]]


@pytest.fixture(scope="module")
def tokenizer():
    words = " the scan of the chest it shows no mass massive cardiomegaly and a left pleural effusion, free fluid."
    tokenizer, _ = reduced_tokenizer("distilbert/distilgpt2", [words])
    tokenizer.add_special_tokens({"pad_token": tokenizer.eos_token, "extra_special_tokens": ["<image>"]})
    return tokenizer


def show_and_tell(tokenizer):
    return ShowAndTell(WIDTH, len(tokenizer), tokenizer.eos_token_id), {"seen": torch.randn(CASES, 1, WIDTH)}


def built(family, tokenizer):
    torch.manual_seed(0)
    model, inputs = family(tokenizer)
    return model.eval(), inputs


def stated(tags, text):
    return [tag for tag in tags if re.search(rf"(?<![^\W_]){tag}(?![^\W_])", text, re.IGNORECASE)]


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_steps_give_the_scores_of_generate_however_the_rows_move(family, tokenizer):
    model, inputs = built(family, tokenizer)
    options = {"min_new_tokens": 5, "max_new_tokens": 5, "suppress_tokens": tokenizer.all_special_ids}
    usual = model.generate(**inputs, **options, output_logits=True, return_dict_in_generate=True)
    steps, cases, words = PretrainedSteps(model, inputs), torch.arange(CASES), torch.zeros(CASES)
    moves = ([0, 0, 1, 1], [3, 0, 1], [0, 2], [0], [0, 0])
    for logits, chosen, rows in zip(usual.logits, usual.sequences[:, -5:].T, moves, strict=True):
        torch.testing.assert_close(steps.step(words), logits[cases].log_softmax(-1), atol=1e-3, rtol=1e-3)
        steps.reorder(torch.tensor(rows))
        cases = cases[rows]
        words = chosen[cases]


@pytest.mark.parametrize("family", [show_and_tell, *FAMILIES])
def test_each_search_states_the_tags_that_it_should(family, tokenizer):
    model, inputs = built(family, tokenizer)

    def search(method, alpha=0.99):
        return GUIDE.search(model, tokenizer, inputs, TAGS, method, alpha, num_beams=3, max_new_tokens=10)

    assert not stated(TAGS[0], search("beam")[0])
    assert search("dmmcs", alpha=0) == search("beam")
    for method in ("all", "dmmcs"):
        assert list(map(stated, TAGS, search(method), strict=True)) == TAGS
    assert all(map(stated, TAGS, search("any"), strict=True))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_processor_guides_generate(family, tokenizer):
    model, inputs = built(family, tokenizer)
    processor = GUIDE.logits_processor(tokenizer, [["cardiomegaly"], ["mass"]], alpha=0.95)
    output = model.generate(**inputs, num_beams=2, max_new_tokens=8, logits_processor=[processor])
    first, second = tokenizer.batch_decode(output, skip_special_tokens=True)
    assert "cardiomegaly" in first.lower() and "mass" in second.lower()


class Reciting:
    """Prefers one text, and to end after it."""

    def __init__(self, tokenizer, text):
        self.end, self.device, self.prompts = tokenizer.eos_token_id, torch.device("cpu"), [[]]
        self._text, self._size = tokenizer.encode(text), len(tokenizer)

    def steps(self):
        return self

    def step(self, words):
        logits = torch.zeros(len(words), self._size)
        logits[:, self._text.pop(0) if self._text else self.end] = 20
        return logits.log_softmax(-1)

    def reorder(self, rows):
        pass


@pytest.mark.parametrize(
    ("text", "tags", "is_enough"),
    [
        (" the scan shows a mass.", ["mass"], True),
        (" the scan shows a left pleural effusion.", ["left pleural effusion", "effusion"], True),
        (" the scan shows free fluid and a mass.", ["free fluid", "mass"], True),
        (" the scan shows no mass.", ["mass"], False),
        (" the scan shows massive fluid.", ["mass"], False),
    ],
)
def test_a_constraint_needs_whole_words_that_are_not_negated(tokenizer, text, tags, is_enough):
    [found] = GUIDE.search(Reciting(tokenizer, text), tokenizer, {}, [tags], "all", max_new_tokens=16)
    assert (found == text.strip()) == is_enough and stated(tags, found) == tags


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(1, 4), st.lists(st.sampled_from([*TAGS[0], "mass", "zebra"]), unique=True))
def test_constraints_hold_at_any_width_and_whatever_the_batch(tokenizer, seed, beams, tags):
    torch.manual_seed(seed)
    model, inputs = show_and_tell(tokenizer)
    together = GUIDE.search(model.eval(), tokenizer, inputs, [tags, ["mass"]], "all", 0, beams, 20)
    assert stated(tags, together[0]) == tags
    assert together[:1] == GUIDE.search(model, tokenizer, {"seen": inputs["seen"][:1]}, [tags], "all", 0, beams, 20)


def test_mistakes_are_named(tokenizer):
    model, inputs = built(show_and_tell, tokenizer)
    for options, message in [
        ({"tags": TAGS[:1]}, "2 prompts, but 1"),
        ({"tags": TAGS, "method": "every"}, "one of beam, all, any, dmmcs"),
        ({"tags": TAGS, "alpha": [0.5]}, "1 values of alpha"),
        ({"tags": TAGS, "num_beams": 0}, "at least 1"),
    ]:
        with pytest.raises(EvidraftError, match=message):
            GUIDE.search(model, tokenizer, inputs, **options)
