import json

import pytest


def test_draft_json_gives_a_line_per_case_and_goes_on_after_a_bad_one(cli, trained, phantoms, table):
    image = phantoms[203].images[0]
    source = table(
        ["id", "image", "yes", "no"],
        ["good", image, "pleural effusion: left, small;scoliosis", "nodule"],
        ["lost", "nowhere.png", "", ""],
        ["typo", image, "nodul", ""],
    )
    status, out, _ = cli("draft", trained.path, source, "--json")
    good, lost, typo = map(json.loads, out.splitlines())
    assert status == 1
    assert {"id", "model", "unfamiliar", "keywords", "questions", "drafts"} <= good.keys()
    assert good["keywords"]["nodule"] == {"probability": 0, "vacuity": 0, "dissonance": 0, "state": "rejected"}
    assert all("small" in draft["text"].lower() and "left" in draft["text"] for draft in good["drafts"])
    assert lost.keys() == {"id", "error"} and "nowhere.png" in lost["error"]
    assert typo == {"id": "typo", "error": "unknown keyword 'nodul'; did you mean 'nodule'?"}


def test_draft_shows_a_table_in_which_markup_stays_text(cli, trained, phantoms, table):
    source = table(["id", "image"], ["[red]case[/red]", phantoms[203].images[0]])
    status, out, _ = cli("draft", trained.path, source, "--yes", "nodule")
    assert status == 0 and all(part in out for part in ("[red]case[/red]", "Dissonance", "confirmed", "Draft 1:"))


def test_evaluate_sets_a_constant_report_beside_the_drafts(cli, trained):
    status, out, _ = cli("evaluate", trained.path)
    assert status == 0 and all(part in out for part in ("mAP", "BLEU-4", "CIDEr", "Constant report"))
    figures = json.loads(cli("evaluate", trained.path, "--json", "--writer", "beam")[1])
    assert figures["constant_report"]["distinct"] == 1 and 0 < figures["drafts"]["bleu4"] < 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("import {new} missing.csv", "missing.csv: No such file"),
        ("train {new}", "is not a workspace"),
        ("draft {untrained} --yes nodule", "has no model yet"),
        ("draft {trained} --yes cardiomegally", "did you mean 'cardiomegaly'?"),
        ("draft {trained} {broken}", "broken.png: not a PNG or JPEG"),
        ("draft {trained}", "nothing to draft"),
    ],
)
def test_a_mistake_gets_one_line_that_names_its_cause(cli, trained, table, tmp_path, arguments, cause):
    assert cli("import", tmp_path / "untrained", table(["caption"], ["A nodule."]))[0] == 0
    (tmp_path / "broken.png").write_text("not an image")
    places = {"trained": trained.path, "broken": tmp_path / "broken.png"}
    places |= {name: tmp_path / name for name in ("new", "untrained")}
    status, out, err = cli(*(argument.format(**places) for argument in arguments.split()))
    assert (status, out, err.count("\n")) == (1, "", 1) and cause in err
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("command", ["draft", "evaluate"])
def test_a_tables_images_may_lie_elsewhere(cli, trained, phantoms, table, command):
    image = phantoms[200].images[0]
    cases = table(("image", "keywords"), (image.name, "nodule"))
    assert cli(command, trained.path, cases)[0] == 1
    assert cli(command, trained.path, cases, "--images", image.parent)[0] == 0
