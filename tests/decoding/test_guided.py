import json
import re
from pathlib import Path

import pytest
import torch
from archives import chest_reports
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp
from transformers import AutoModelForCausalLM, AutoTokenizer

from evidraft import DMMCS, EvidraftError
from evidraft.decoding.guided.divergence import kolmogorov_smirnov


@pytest.fixture(scope="module")
def guide():
    captions, tags = zip(*chest_reports(200), ("Zebulon has a nodule.", ["nodule"]), strict=True)
    return DMMCS.fit(captions, tags)


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained("distilbert/distilgpt2", padding_side="left", pad_token="<|endoftext|>")


@pytest.fixture(scope="module")
def generate(tokenizer):
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")

    def run(prompts, *processors, **options):
        torch.manual_seed(0)
        inputs = tokenizer(prompts, padding=True, return_tensors="pt")
        output = model.generate(**inputs, max_new_tokens=18, logits_processor=list(processors), **options)
        return tokenizer.batch_decode(output[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    return run


def reward(guide, tokenizer, tags, text, prompt="It shows"):
    """What the processor adds to a text's score, all tokens together."""
    processor, tokens, total = guide.logits_processor(tokenizer, [tags]), tokenizer.encode(prompt), 0.0
    for token in tokenizer.encode(text):
        total += float(processor(torch.tensor([tokens]), torch.zeros(1, len(tokenizer)))[0, token])
        tokens.append(token)
    return total


def test_the_example_in_the_docs_runs(capsys):
    page = (Path(__file__).parents[2] / "docs/research/guided-decoding.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert "cardiomegaly" in capsys.readouterr().out.lower()


@pytest.mark.parametrize("options", [{}, {"num_beams": 3}, {"do_sample": True, "top_k": 5}])
def test_each_prompt_of_a_batch_gets_its_own_tags(guide, tokenizer, generate, options):
    prompts = ["The chest radiograph shows", "On this CT of the thorax there is", "The scan shows"]
    tags = [["pleural effusion"], ["lung abscess"], []]  # of several words, unseen, none
    plain, guided = generate(prompts, **options), generate(prompts, guide.logits_processor(tokenizer, tags), **options)
    assert "pleural effusion" in guided[0].lower() and "lung abscess" in guided[1].lower()
    assert "effusion" not in plain[0] and guided[2] == plain[2]
    assert generate(prompts, guide.logits_processor(tokenizer, tags, alpha=0), **options) == plain


@pytest.mark.parametrize(
    ("text", "share"),
    [
        (" that there is a pneumothorax, and a pneumothorax.", 1),
        (" a large left pneumothorax.", 1),
        (" no effusion but there is a pneumothorax.", 1),
        (" no evidence of pneumothorax.", 0),
        (" lungs free of pneumothorax.", 0),
        (" There is pneumonia.", 0),
        (" Some pneumothoraxology.", 0),
    ],
)
def test_a_tag_pays_once_and_only_when_it_is_finished_and_affirmed(guide, tokenizer, text, share):
    worth = 0.8 / 0.2 * float(torch.tensor(len(tokenizer)).log()) * guide.mmcs["pneumothorax"] ** 2
    assert reward(guide, tokenizer, ["pneumothorax"], text) == pytest.approx(share * worth, abs=1e-3)


def test_a_prompt_earns_nothing_and_may_negate(guide, tokenizer):
    assert reward(guide, tokenizer, ["nodule"], " a nodule.", prompt="Tags: nodule. There is") > 10
    assert reward(guide, tokenizer, ["nodule"], " nodule.", prompt="There is no") == 0


@pytest.mark.parametrize(
    ("text", "tags_paid"),
    [
        (" a mass, a tumor and swelling.", 3),
        (" a mass. There is also a small tumor.", 2),
        (" a mass tumor swelling.", 1),
        (" a mass of the tumor.", 1),
        (" a Mass.", 0),
    ],
)
def test_only_a_tag_that_fits_into_the_sentence_is_pulled_in(tokenizer, text, tags_paid):
    guide, tags = DMMCS({}, {}), ["mass", "tumor", "swelling"]
    paid = reward(guide, tokenizer, tags, text) / reward(guide, tokenizer, tags, " a mass.")
    assert paid == pytest.approx(tags_paid, abs=1e-4)


def test_three_tags_come_in_a_sentence(guide, tokenizer, generate):
    tags = ["pneumothorax", "nodule", "fracture"]
    [text] = generate(["The radiograph of the chest shows"], guide.logits_processor(tokenizer, [tags]), num_beams=5)
    assert [tag for tag in tags if tag in text] == tags, text
    assert not re.search("({0}) ({0})".format("|".join(tags)), text)


@given(*[st.lists(st.integers(0, 5), min_size=1, max_size=12)] * 2)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_kolmogorov_smirnov_statistic_is_scipys(one, other):
    assert kolmogorov_smirnov(one, other) == pytest.approx(ks_2samp(one, other).statistic)


def test_histogram_divergence_weighs_the_two_terms(guide, tokenizer, generate):
    divergence, tags = guide.divergence(), [["nodule"], ["pneumothorax"]]
    assert divergence.alphas(tags, 0.2) == pytest.approx([0.2, 0.2])
    assert set(guide.mcs["nodule"]) == {1.0}
    divergence.record(["A nodule.", "No nodule.", "A nodule.", "A nodule."], [["nodule"]] * 4)
    assert divergence.of(["nodule", "unseen"]) == 0.25
    weighted, unchanged = divergence.alphas(tags, 0.2)
    assert weighted / (1 - weighted) == pytest.approx(0.2 * 0.75 / (0.8 * 0.25)) and unchanged == pytest.approx(0.2)
    prompts = ["The scan shows"] * 2
    texts = generate(prompts, guide.logits_processor(tokenizer, tags, [0.7, 0]))
    assert "nodule" in texts[0] and texts[1] == generate(prompts)[1]


def test_the_plot_sorts_the_tags_and_keeps_their_names_as_text(tmp_path):
    figure = DMMCS({"mass": 1.0, "$a^$": 0.2, "ct": 0.6}, {}, {"ct": [0.1, 0.6, 0.9]}).plot()
    figure.savefig(tmp_path / "tags.png")
    [axes] = figure.axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["$a^$", "ct", "mass"]
    assert list(axes.lines[0].get_ydata()) == [0.2, 0.6, 1.0]


def test_a_guide_of_the_first_format_still_guides(tokenizer, tmp_path):
    stored = {"format": 1, "mmcs": {"cardiomegaly": 0.5}, "stand_ins": {"cardiomegaly": {"enlarged": 0.5}}}
    (tmp_path / "guide.json").write_text(json.dumps(stored))
    old = DMMCS.load(tmp_path / "guide.json")
    assert reward(old, tokenizer, ["cardiomegaly"], " an enlarged heart.") > 1
    with pytest.raises(EvidraftError, match="fit it again"):
        old.divergence()


def test_a_word_stands_for_a_tag_only_if_it_is_usual_for_it():
    captions = [f"The heart is enlarged by {n} mm." for n in range(40)] + [f"A {n} mm aneurysm." for n in range(3)]
    [stand_in] = DMMCS.fit(captions, [["cardiomegaly"]] * 43).stand_ins["cardiomegaly"]
    assert stand_in in ("heart", "enlarged")


def test_a_saved_guide_is_the_same_and_holds_no_rare_word(guide, tmp_path):
    guide.save(tmp_path / "guide.json")
    assert DMMCS.load(tmp_path / "guide.json") == guide
    assert "zebulon" not in (tmp_path / "guide.json").read_text().lower()


def test_mistakes_are_named(guide, tokenizer, generate, tmp_path):
    with pytest.raises(EvidraftError, match="one list for each"):
        guide.logits_processor(tokenizer, ["nodule"])
    with pytest.raises(EvidraftError, match="tags for 2 prompts"):
        generate(["One"], guide.logits_processor(tokenizer, [["nodule"], []]))
    with pytest.raises(EvidraftError, match="not saved by"):
        DMMCS.load(tmp_path / "absent.json")
