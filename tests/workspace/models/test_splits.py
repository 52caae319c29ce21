from archives import RENAL_KEYWORDS, renal_reports

from evidraft import Case, Workspace
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Keyword, Vocabulary
from evidraft.workspace.models import splits
from evidraft.workspace.models.examples import examples_of
from evidraft.workspace.storage.cases import transaction


def test_a_large_archive_keeps_a_steady_sample_of_texts_and_every_label(tmp_path, monkeypatch):
    workspace, reader = Workspace(tmp_path), Reader(Vocabulary(map(Keyword, [*RENAL_KEYWORDS, "cyst"])))
    cases = [
        Case(f"c{n}", keywords=tuple(tags) if n % 2 else None, caption=f"{text} Größe {n}.")
        for n, (text, tags) in enumerate(renal_reports(200))
    ]
    workspace.import_cases([*cases, Case("no report", keywords=()), Case("a placeholder", caption="see above")])

    def examples():
        with transaction(workspace._database()) as store:
            return examples_of(splits.teaching_cases(splits.cases_to_learn(store)), reader, None)

    whole = examples()
    monkeypatch.setattr(splits, "MOST_REPORTS", 45)
    spared = examples()
    assert [(own.patient, own.keywords) for own in spared] == [(own.patient, own.keywords) for own in whole]
    assert any(own.keywords and not own.caption for own in spared if int(own.patient[1:]) % 2 == 0)
    texts = {own.caption for own in spared} - {None}
    assert 25 < len(texts) < 55 and texts < {own.caption for own in whole}
    workspace.import_cases([Case("a newer one", caption="No stone.")])
    assert {own.caption for own in examples()} - {None, "No stone."} == texts
