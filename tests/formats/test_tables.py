import gzip
import json
from datetime import UTC, datetime

import pytest
from openpyxl import Workbook

from evidraft.cases import Case, Split
from evidraft.errors import TableError
from evidraft.formats import rows
from evidraft.formats.sources import read_sources
from evidraft.formats.tables import read_keywords, write_keywords
from evidraft.reading.vocabulary import Keyword

CAPTION = "A nodule, ≥ 5 mm."
FORMS = {
    "plain.csv": f'id,image,keywords,caption\n007,in/a.png,nodule;left,"{CAPTION}"\n',
    "excel.CSV": f'\ufeffsep=;\r\nID;Image;Keywords;Caption;;\r\n007;in\\a.png;"nodule; left";{CAPTION};;\r\n;;;;;\r\n',
    "titled.tsv": f"Teaching file\n\nCase ID\tFile Name\tTags\tReport\n007\tin/a.png\tnodule|left\t{CAPTION}\n",
    "pandas.csv": f""",id,path,labels,text\n0,007,in/a.png,"['nodule', 'left']","{CAPTION}"\n""",
    "sections.csv": 'id,filename,labels,Findings,Impression\n007,in/a.png,nodule;left,"A nodule, ≥ 5 mm.",\n',
    "joined.csv": f'id,image,tags,report\nid,image,tags,report\n007,in/a.png,"nodule\nleft","{CAPTION}"\n',
    "lines.jsonl": json.dumps({"id": "007", "image": ["in/a.png"], "tags": ["nodule", "left"], "report": CAPTION}),
    "list.json": json.dumps([{"ID": "007", "path": "in/a.png", "tags": "nodule;left", "caption": CAPTION}], indent=1),
}


def read_cases(*arguments, **options):
    return read_sources(*arguments, **options).cases


def written(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8", newline="")
    return folder / name


@pytest.fixture
def expected(tmp_path):
    return [Case("007", images=(tmp_path / "in" / "a.png",), keywords=("nodule", "left"), caption=CAPTION)]


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_case(tmp_path, expected, name):
    assert read_cases(written(tmp_path, name, FORMS[name])) == expected


def test_gzip(tmp_path, expected):
    (tmp_path / "cases.csv.gz").write_bytes(gzip.compress(FORMS["plain.csv"].encode()))
    assert read_cases(tmp_path / "cases.csv.gz") == expected


def test_a_workbook(tmp_path, expected):
    book = Workbook()
    book.active.append(["Notes on this file"])
    sheet = book.create_sheet("Cases")
    for cells in (["Teaching file"], [], ["ID", "Patient", "Image", "Labels", "Report"]):
        sheet.append(cells)
    sheet.append([7.0, "#N/A", "in/a.png", "nodule\nleft", CAPTION])
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "cases.xlsx")
    assert read_cases(tmp_path / "cases.xlsx") == expected


def test_any_heading_can_be_mapped(table):
    path = table(("Nr", "Befund", "caption"), ("1", "Text.", "a figure's title"))
    assert read_cases(path, {"id": "nr", "caption": "Befund"}) == [Case("1", caption="Text.")]
    with pytest.raises(TableError, match="no column headed 'Bericht'"):
        read_cases(path, {"caption": "Bericht"})
    with pytest.raises(TableError, match="no column 'title' to map"):
        read_cases(path, {"title": "Befund"})


def test_json_tells_no_keywords_from_unknown_ones(tmp_path):
    lines = '{"id": 1, "caption": "A.", "keywords": null}\n\n{"id": 2.50, "caption": NaN, "keywords": []}\n'
    assert read_cases(written(tmp_path, "c.jsonl", lines)) == [Case("1", caption="A."), Case("2.50", keywords=())]


def test_split_and_signature(table):
    [case] = read_cases(
        table(("caption", "split", "signed by", "signed_at"), ("A.", "Val", "R1", "2024-03-31T16:05+02:00"))
    )
    assert (case.split, case.reviewer, case.signed) == (
        Split.VALIDATION,
        "R1",
        datetime(2024, 3, 31, 14, 5, tzinfo=UTC),
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("c.csv", b"id,filename,path\n1,a,b\n", "both 'filename' and 'path' could be the image"),
        ("c.csv", b"id,caption,Caption\n1,a,b\n", "'caption' appears twice"),
        ("c.csv", b"id,caption\n1,a, b\n", "line 2: more cells than columns"),
        ("c.csv", b'id,caption\n1,"a\n', "check the quotes"),
        ("c.csv", b"id,Befund\n1,a\n", "--column"),
        ("c.csv", b"", "no header row"),
        ("c.csv", b"caption,split\na,later\n", "line 2: 'split' must be"),
        ("c.txt", "id\tcaption\n1\ta\n".encode("utf-16-le"), "not UTF-8"),
        ("c.jsonl", b'{"caption": "a"}\n{"caption": \n', "line 2: not JSON"),
        ("c.jsonl", b'{"caption": {"text": "a"}}', "line 1: 'caption' must be text"),
        ("c.jsonl", b'{"caption": "\\ud800"}', "not a character"),
        ("c.xlsx", b"id,caption\n", "not an xlsx workbook"),
        ("c.xls", b"", "save it as xlsx"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(TableError, match=cause):
        read_cases(tmp_path / name)


def test_the_size_limit_holds_for_what_a_file_unpacks_to(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "MOST_BYTES", 8000)
    (tmp_path / "c.csv.gz").write_bytes(gzip.compress(b"caption\n" + b"text\n" * 2000))
    Workbook().save(tmp_path / "c.xlsx")
    for name in ("c.csv.gz", "c.xlsx"):
        with pytest.raises(TableError, match="over the limit"):
            read_cases(tmp_path / name)


def test_keywords_as_people_type_them(table):
    path = table(("Term", "Category", "Exclusive"), ("e\u0301panchement\xa0 pleural", "Modality.", "TRUE"))
    assert read_keywords(path) == [Keyword("\xe9panchement pleural", "modality", True)]
    with pytest.raises(TableError, match="line 3: the column 'keyword' is missing or empty"):
        read_keywords(table(("keyword",), ("mass",), ("---",)))


def test_keywords_are_written_as_they_are_read(tmp_path):
    keywords = [Keyword("hernia, hiatal", "finding", False, ("hiatus hernia",)), Keyword("=ct", "modality", True)]
    write_keywords(tmp_path / "keywords.csv", keywords)
    assert read_keywords(tmp_path / "keywords.csv") == keywords
    assert "\n'=ct" in (tmp_path / "keywords.csv").read_text(encoding="utf-8")


def test_sections_stay_apart_and_keep_the_id_that_the_row_had_when_they_were_joined(tmp_path):
    rows = "Indication,Comparison,Findings,Impression\nCough,None,No effusion,Nodule\n"
    [case] = read_cases(written(tmp_path, "a.csv", rows))
    assert (case.indication, case.comparison, case.caption) == (
        "Cough",
        "None",
        "FINDINGS: No effusion\nIMPRESSION: Nodule",
    )
    assert case.id == read_cases(written(tmp_path, "b.csv", "caption\nNo effusion Nodule\n"))[0].id
