import json
from dataclasses import asdict, replace
from html.parser import HTMLParser

import numpy as np
import pytest

from evidraft import Case
from evidraft.cases import is_held_out
from evidraft.learning.evaluation.keywords import KeywordScore, Predictions
from evidraft.learning.evaluation.mistakes import doubtful_labels, worst_errors
from evidraft.learning.evaluation.text import most_typical
from evidraft.learning.examples import Example
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Keyword, Vocabulary

NAMES = ("cyst", "mass")
MARKUP = '<script>alert(1)</script><img src=x onerror="alert(2)">[red]{{7*7}}$x^$'


def predictions(truth, probability, unlabelled=(), unfamiliar=()):
    truth, probability = np.array(truth, bool), np.array(probability)
    scored = np.ones_like(truth)
    for place in unlabelled:
        scored[place] = False
    return Predictions(truth, scored, probability, probability >= 0.5, truth, np.isin(range(len(truth)), unfamiliar))


def doubts(seen, texts=()):
    texts = [*texts, *[None] * (len(seen.truth) - len(texts))]
    cases = [Case(str(row), caption=text) for row, text in enumerate(texts)]
    examples = [
        Example("", (), frozenset(map(int, np.flatnonzero(own))), t) for own, t in zip(seen.truth, texts, strict=True)
    ]
    found = doubtful_labels(seen, cases, examples, Reader(Vocabulary(map(Keyword, NAMES))))
    return [(own.id, own.keyword, own.labelled, own.witness, own.text) for own in found]


def test_each_keyword_is_counted_where_it_has_a_label():
    truth, chances = (
        [[1, 0], [1, 0], [0, 0], [0, 0], [0, 0]],
        [[0.9, 0.1], [0.3, 0.1], [0.6, 0.1], [0.2, 0.1], [0.99, 0.1]],
    )
    seen = predictions(truth, chances, unlabelled=[(4, 0)])
    assert seen.by_keyword(NAMES) == [
        KeywordScore("cyst", 4, 2, 1, 1, 1, precision=0.5, recall=0.5, auroc=0.75),
        KeywordScore("mass", 5, 0, 0, 0, 0, precision=None, recall=None, auroc=None),
    ]
    assert asdict(seen.figures()) == pytest.approx({"map": (1 + 2 / 3) / 2, "f1": 0.5, "f1_after_answers": 1})
    errors = worst_errors(seen, [Case(name) for name in "abcde"], NAMES)
    assert [(own.id, own.missed, own.false_alarms) for own in errors] == [
        ("b", {"cyst": 0.3}, {}),
        ("c", {}, {"cyst": 0.6}),
    ]


def test_the_image_doubts_a_label_by_its_odds_and_not_for_being_rare():
    truth = [[1, 0], [0, 0], [1, 1], [0, 0], *[[1, 0], [0, 0]] * 20]
    chances = [[0.1, 0.01], [0.95, 0.01], [0.9, 0.03], [0.99, 0.01], *[[0.9, 0.01], [0.1, 0.01]] * 20]
    assert doubts(predictions(truth, chances, unfamiliar=[3])) == [
        ("1", "cyst", False, "image", None),
        ("0", "cyst", True, "image", None),
    ]


def test_a_report_doubts_only_the_labels_that_it_plainly_contradicts():
    texts = [
        "The liver is normal. No cyst.",
        "There is a mass.",
        "Possible mass.",
        "No large cyst.",
        "No cyst. Left cyst.",
    ]
    truth = [[1, 0], [0, 0], [0, 0], [1, 0], [1, 0]]
    assert doubts(predictions(truth, np.array(truth) * 0.8 + 0.1), texts) == [
        ("0", "cyst", True, "report", "No cyst."),
        ("1", "mass", False, "report", "There is a mass."),
    ]


def test_the_most_typical_report_counts_each_time_that_one_was_written():
    others = [f"{grade} diabetic retinopathy." for grade in ("Mild", "Moderate", "Severe")]
    assert most_typical([*others, *["Normal fundus."] * 5]) == "Normal fundus."


def test_the_held_out_patients_are_named_and_keys_are_saved(trained, phantoms):
    evaluation = trained.evaluate()
    coverage, effort = evaluation.coverage, evaluation.effort
    held_out = [case for case in phantoms[:200] if is_held_out(case.patient)]
    assert coverage.scored == coverage.held_out == sorted({case.patient for case in held_out})
    assert (coverage.source, coverage.in_training, coverage.test) == ("held_out", [], [])
    assert {own.keyword: own.holds for own in evaluation.by_keyword}["nodule"] == sum(
        "nodule" in c.keywords for c in held_out
    )
    assert effort.typing == pytest.approx(np.mean([len(" ".join(case.caption.split())) for case in held_out]))
    assert 0 < effort.saved == pytest.approx(effort.template - effort.answering - effort.editing)


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value[:15] for name, value in attributes if name == "src"]

    def handle_data(self, data):
        self.text += data


def test_the_page_shows_a_wrong_label_with_its_image_and_users_text_as_text(
    cli, own_trained, phantoms, table, tmp_path
):
    case = next(c for c in phantoms[:200] if "pacemaker" in c.keywords and not is_held_out(c.patient))
    tags = ";".join([*set(case.keywords) - {"pacemaker"}, MARKUP])
    source = table(
        ["id", "patient", "image", "keywords", "caption"], [MARKUP, case.patient, case.images[0], tags, MARKUP]
    )
    own_trained.rename_keyword("pacemaker", f"lead {MARKUP}")
    status, out, _ = cli("evaluate", own_trained.path, source, "--json", "--html", tmp_path / "page.html")
    found, page = json.loads(out), Parsed(tmp_path / "page.html")
    assert (status, found["coverage"]["in_training"]) == (0, [case.patient])
    assert found["coverage"]["unknown_keywords"] == {MARKUP: 1}
    assert (MARKUP, f"lead {MARKUP}", False) in [
        (d["id"], d["keyword"], d["labelled"]) for d in found["doubtful_labels"]
    ]
    assert f"Labelled without lead {MARKUP}." in page.text and "script" not in page.tags
    assert set(page.sources) == {"data:image/png;", "data:image/jpeg"}
    assert page.text.index("AUROC") < page.text.index("Typing takes") < page.text.index("BLEU")
    assert (tmp_path / "page.html").stat().st_mode & 0o077 == 0
    assert "[red]" in cli("evaluate", own_trained.path, source)[1]


@pytest.mark.parametrize("lacking", [{"images": ()}, {"caption": None}])
def test_a_page_needs_no_images_or_no_reports(lacking, trained, phantoms, tmp_path):
    trained.evaluate([replace(case, **lacking) for case in phantoms[:3]]).save_html(tmp_path / "page.html")
    text = Parsed(tmp_path / "page.html").text
    assert ("AUROC" in text, "BLEU" in text) == ("caption" in lacking, "images" in lacking)


def test_the_page_never_takes_the_place_of_a_table(cli, trained, table):
    source = table(["keywords", "caption"], ["nodule", "A nodule."])
    status, _, err = cli("evaluate", trained.path, source, "--html", source)
    assert (status, "must end in .html" in err, source.read_text()[:8]) == (1, True, "keywords")
