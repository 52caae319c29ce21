from dataclasses import replace

import pytest
import transformers as hf
from families import VISION, saved_writer

from evidraft import EvidraftError
from evidraft.cases import Split
from evidraft.experiments.poster.__main__ import report
from evidraft.experiments.poster.comparison import Comparison, Plan
from evidraft.experiments.poster.parts import reduced_tokenizer


def test_the_reduced_tokenizer_spells_an_archive_as_gpt2_does_and_can_spell_anything():
    text = " mild cardiomegaly, with a left pleural effusion."
    tokenizer, ids = reduced_tokenizer("distilbert/distilgpt2", [text])
    assert [ids[t] for t in tokenizer.encode(text)] == hf.AutoTokenizer.from_pretrained("distilbert/distilgpt2").encode(
        text
    )
    assert tokenizer.decode(tokenizer.encode("Größe 3×4")) == "Größe 3×4" and len(tokenizer) < 500


def test_the_comparison_runs_on_any_table_and_goes_on_from_its_folder(
    phantoms, hasty_settings, table, tmp_path, capsys
):
    rows = [(c.id, c.patient, c.images[0], ";".join(c.keywords), c.caption) for c in phantoms[:48]]
    cases = table(("id", "patient", "image", "keywords", "caption"), *rows)
    hf.ViTModel(hf.ViTConfig(**VISION)).save_pretrained(tmp_path / "vit")
    hf.ViTImageProcessorPil(size={"height": 16, "width": 16}).save_pretrained(tmp_path / "vit")
    out, vit = tmp_path / "out", str(tmp_path / "vit")
    plan = Plan(cases, None, hasty_settings, vit, str(saved_writer(tmp_path / "gpt2")), (0.3, 0.9), 4, 24)

    comparison = Comparison(plan, out)
    comparison.tags.update({case.id: ["nodule", "scoliosis"] for case in comparison.sides[Split.TEST]})
    report(comparison, out)
    printed = capsys.readouterr().out
    lines = [[cell.strip() for cell in line.split("|")] for line in printed.splitlines()[4:]]
    assert [line[2] for line in lines] == ["beam", "all", "any", "dmmcs", "dmmcs-hd"] * 2
    assert [line[8] for line in lines if line[2] == "all"] == ["100%", "100%"]
    patients = [{case.patient for case in side} for side in comparison.sides.values()]
    assert sum(map(len, patients)) == len(set().union(*patients)) and (out / "mmcs.png").exists()

    again = Comparison(plan, out)
    again.tags.update(comparison.tags)
    report(again, out)
    assert capsys.readouterr().out == printed  # even the times
    with pytest.raises(EvidraftError, match="other cases or settings"):
        Comparison(replace(plan, most_tokens=8), out)
