import re
from pathlib import Path

import pytest
import torch
from archives import chest_reports
from transformers import AutoModelForCausalLM, AutoTokenizer

from evidraft import DMMCS, EvidraftError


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
        output = model.generate(**inputs, max_new_tokens=16, logits_processor=list(processors), **options)
        return tokenizer.batch_decode(output[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    return run


def reward(guide, tokenizer, tags, text, prompt="Findings:"):
    """What the processor adds to a text's score, all tokens together."""
    processor, tokens, total = guide.logits_processor(tokenizer, [tags]), tokenizer.encode(prompt), 0.0
    for token in tokenizer.encode(text):
        total += float(processor(torch.tensor([tokens]), torch.zeros(1, len(tokenizer)))[0, token])
        tokens.append(token)
    return total


def test_the_example_in_the_docs_runs(capsys):
    page = (Path(__file__).parents[2] / "docs/guided-decoding.md").read_text()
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
        (" There is a pneumothorax. A pneumothorax.", 1),
        (" Pneumothorax.", 1),
        (" No effusion but a pneumothorax.", 1),
        (" No effusion or pneumothorax.", 0),
        (" There is pneumonia.", 0),
        (" Some pneumothoraxology.", 0),
    ],
)
def test_a_tag_pays_once_and_only_when_it_is_finished_and_affirmed(guide, tokenizer, text, share):
    worth = 0.67 / 0.33 * float(torch.tensor(len(tokenizer)).log()) * guide.mmcs["pneumothorax"] ** 2
    assert reward(guide, tokenizer, ["pneumothorax"], text) == pytest.approx(share * worth, abs=1e-3)


def test_a_prompt_earns_nothing_and_may_negate(guide, tokenizer):
    assert reward(guide, tokenizer, ["nodule"], " a nodule.", prompt="Tags: nodule. There is") > 10
    assert reward(guide, tokenizer, ["nodule"], " nodule.", prompt="There is no") == 0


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
