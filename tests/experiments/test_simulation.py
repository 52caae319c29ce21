"""Whole studies, on synthetic cases and with very small networks."""

import json
import shutil
from dataclasses import replace
from html import escape

import pytest

from evidraft import Case, EvidraftError
from evidraft.demo.reports import KEYWORDS
from evidraft.experiments.cohort import read_cohort, split
from evidraft.experiments.plan import PAPER, Review, Strategy, Study
from evidraft.experiments.simulation import simulate
from evidraft.formats.tables import write_keywords
from evidraft.learning import calibration

MARKUP = '<img src=x onerror="alert(1)">'


def tiny(settings, **more):
    small = {"width": 16, "blocks": 1, "epochs": 1}
    networks = {name: replace(getattr(settings, name), **small) for name in ("keyword_network", "decoder")}
    return Study(**{"rounds": 2, "drafted": 4, "settings": replace(settings, **networks)} | more)


@pytest.fixture
def cases(phantoms):
    """Two to a patient."""
    return [replace(case, patient=f"secret-{at // 2}") for at, case in enumerate(phantoms[:60])]


@pytest.fixture
def out(tmp_path, trained):
    """A new folder in which the images are encoded already."""

    def make(name):
        (tmp_path / name).mkdir()
        shutil.copy(trained.path / "features.sqlite", tmp_path / name)
        return tmp_path / name

    return make


def models_in(folder):
    return sorted(
        path.read_bytes() for name in ("*.safetensors", "model.json") for path in folder.glob(f"runs/*/*/*/{name}")
    )


def test_no_test_patient_reaches_training_calibration_or_wording(
    cases, phantoms, out, quick_settings, tmp_path, monkeypatch
):
    """With other images, keywords and captions for them, each model is the same to the byte, wording and all."""
    monkeypatch.setattr(calibration, "FEWEST_PATIENTS", 1)
    study = tiny(quick_settings, strategies=["evidential"], review=Review(reviewer="signs"))
    parts = split(read_cohort(cases, None, None, tmp_path), 0, study.rounds)
    tested, reviewed = ({item.case.patient for item in part} for part in (parts.test, parts.batches[-1]))
    assert (len(tested), len(reviewed)) == (6, 6)

    def models(changed, name):
        other = {"keywords": ("nodule", "zebra") if changed is tested else ("nodule",), "caption": "Zebra stripes."}
        table = [
            replace(case, images=phantoms[100 + at].images, **other) if case.patient in changed else case
            for at, case in enumerate(cases)
        ]
        write_keywords(tmp_path / "keywords.csv", KEYWORDS)
        simulate(table, out(name), tmp_path / "keywords.csv", study)
        return models_in(tmp_path / name)

    plain = models(set(), "plain")
    assert len(plain) == 4  # the weights and the description of round 0 and of the last round
    assert models(tested, "tested") == plain
    assert any(b"zebra" in file for file in models(reviewed, "reviewed"))  # so the comparison would have noticed


def test_an_interrupted_study_resumes_and_comes_out_the_same(cases, out, quick_settings):
    study, folder = tiny(quick_settings, strategies=["bayes"], review=Review(wrong=0.3)), out("interrupted")

    def interrupt(line):
        if "round 1" in line:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simulate(cases, folder, study=study, tell=interrupt)
    told = []
    resumed = simulate(cases, folder, study=study, tell=told.append)
    assert [line.split(":")[0] for line in told] == ["seed 0, bayes, round 2 of 2"]
    assert resumed == simulate(cases, out("whole"), study=study)


def test_the_report_compares_every_strategy_and_names_no_patient(cases, out, quick_settings, monkeypatch):
    monkeypatch.setattr(calibration, "FEWEST_PATIENTS", 1)  # uncalibrated, KQF is vacuity
    cases = [replace(c, keywords=(*c.keywords, MARKUP), caption=f"{c.caption} Seen by {c.patient}x.") for c in cases]
    study, folder = tiny(quick_settings, strategies=list(Strategy), ablations=["wrong"], rounds=1), out("study")
    results = simulate(cases, folder, study=replace(study, review=Review(questions=2)))
    assert results == json.loads((folder / "results.json").read_text())
    assert [(run["strategy"], run["seed"], len(run["rounds"])) for run in results["runs"]] == [
        (strategy, 0, 2) for strategy in Strategy
    ]
    assert [run["wrong"] for run in results["ablations"]] == [0.1]
    assert all(
        0 <= own[name] <= 1 for run in results["runs"] for own in run["rounds"] for name in ("f1", "map", "bleu4")
    )
    first, last = ({run["rounds"][at]["log_loss"] for run in results["runs"]} for at in (0, 1))
    assert (len(first), len(last)) == (2, 6)  # all but Bayes by Backprop start alike, and each learns otherwise
    page = (folder / "report.html").read_text()
    assert "secret" not in page + json.dumps(results) and "synthetic-" not in page + json.dumps(results)
    assert MARKUP not in page and escape(MARKUP)[:14] in page
    assert page.count('<img src="data:image/png') == page.count("<img") == 3


def test_the_papers_settings_run_on_the_same_code(cases, out, quick_settings):
    settings = tiny(replace(PAPER.settings, encoder=quick_settings.encoder)).settings
    study = replace(PAPER, strategies=["evidential"], rounds=1, drafted=4, settings=settings)
    [run] = simulate(cases, out("paper"), study=study)["runs"]
    assert run["rounds"][1]["promoted"] and run["rounds"][1]["log_loss"] != run["rounds"][0]["log_loss"]


@pytest.mark.parametrize(
    ("cases", "complaint"),
    [
        ([Case(f"c{n}", "one", keywords=("cyst",)) for n in range(40)], "1 patients are too few"),
        ([Case("a", images=("missing.png",), keywords=("cyst",))], "none can be read .*missing.png"),
    ],
)
def test_a_table_that_cannot_be_studied_is_refused(cases, complaint, tmp_path):
    with pytest.raises(EvidraftError, match=complaint):
        simulate(cases, tmp_path)


def test_a_table_whose_first_part_has_no_image_is_refused(phantoms, tmp_path):
    cases = [Case(f"c{n}", keywords=("cyst",)) for n in range(40)]
    tested = split(read_cohort(cases, None, None, tmp_path), 0, 4).test[0].case
    with pytest.raises(EvidraftError, match="so few cases have an image"):
        simulate([replace(case, images=phantoms[0].images) if case == tested else case for case in cases], tmp_path)


@pytest.mark.parametrize("lacking", ["keywords", "caption"])
def test_cases_may_lack_keywords_or_captions(lacking, quick_settings, tmp_path):
    names = ("cyst", "mass", "pleural effusion")
    cases = [Case(f"c{n}", keywords=(names[n % 3],), caption=f"There is a {names[n % 3]}.") for n in range(60)]
    study = tiny(quick_settings, strategies=["evidential"], rounds=1)
    [run] = simulate([replace(case, **{lacking: None}) for case in cases], tmp_path, study=study)["runs"]
    assert run["rounds"][1]["map"] > 0 and (run["rounds"][1]["rouge_l"] is None) == (lacking == "caption")


def test_a_file_in_the_folders_place_is_named(tmp_path):
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(EvidraftError, match="taken cannot hold a study"):
        simulate([], tmp_path / "taken")


@pytest.mark.parametrize(
    "make",
    [lambda: Study(strategies=["best"]), lambda: Study(strategies=[]), lambda: Review(wrong=float("nan"))],
)
def test_a_study_that_makes_no_sense_is_refused(make):
    with pytest.raises(EvidraftError):
        make()
