"""Case tables as archives keep them. All rows are synthetic."""

import json
from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from evidraft.cases import Case
from evidraft.errors import TableError
from evidraft.formats.rows import read_text
from evidraft.formats.sources import read_sources
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Keyword, Vocabulary

SECTIONS = "FINDINGS: No effusion\nIMPRESSION: Pneumonia"


@pytest.fixture
def read(tmp_path):
    def run(text, name="cases.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_sources(tmp_path / name, **options)

    return run


@pytest.fixture
def files(tmp_path):
    def touch(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return tuple(tmp_path / name for name in names)

    return touch


def workbook(path, merged=(), **sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
        for block in merged:
            sheet.merge_cells(block)
    book.save(path)
    return path


def test_the_columns_are_accounted_for(read, tmp_path):
    notes = read("No.,Accession No,Name,Befund,Tags,\n1,A1,A B,Text.,mass,\n").notes
    assert [note.removeprefix(f"{tmp_path / 'cases.csv'}: ").partition(";")[0] for note in notes] == [
        "took id from 'Accession No'",
        "ignored 'Name', 'Befund', 'No.'",
        "no patient column, so a case counts as a patient of its own unless its images name one",
        "no caption column",
    ]


def test_a_column_can_be_left_unread(read):
    found = read("id,patient,caption\n1,A B,Text.\n", columns={"patient": "-"})
    assert (found.cases, len(found.notes)) == ([Case("1", caption="Text.")], 1)


def test_a_column_under_its_own_name_needs_no_note(read):
    assert read("ID,Patient,caption,Rest normal\n1,P1,Text.,\n").notes == []


@pytest.mark.parametrize("first", ["Findings", "Report", "caption", "Report Text:"])
@pytest.mark.parametrize("second", ["Impression", "CONCLUSION", "Opinion", "Final impression", "Summary"])
def test_a_conclusion_is_a_section(read, first, second):
    assert read(f"id,{first},{second}\n1,No effusion,Pneumonia\n").cases == [Case("1", caption=SECTIONS)]


@pytest.mark.parametrize(
    ("report", "impression", "caption"),
    [
        ("No effusion. Pneumonia.", "pneumonia", "No effusion. Pneumonia."),
        ("No pneumonia on the left.", "Pneumonia", "FINDINGS: No pneumonia on the left.\nIMPRESSION: Pneumonia"),
        ("History: cough. Opacity.", "Pneumonia", "History: cough. Opacity.\nIMPRESSION: Pneumonia"),
        ("", "Pneumonia", "IMPRESSION: Pneumonia"),
        ("Opacity.", "N/A", "Opacity."),
    ],
)
def test_a_report_gains_the_impression_that_it_lacks(read, report, impression, caption):
    assert read(f"id,report,impression\n1,{report},{impression}\n").cases[0].caption == caption


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "id,findings,impression\n1,No effusion,Pneumonia\n"),
        ("a.csv", "id,impression,conclusion\n1,No effusion,Pneumonia\n"),
        ("a.csv", "id,report,findings\n1,No effusion,Pneumonia\n"),
        ("a.csv", "id,report,findings\n1,IMPRESSION: No effusion,Pneumonia\n"),
        ("a.jsonl", '{"id": 1, "findings": ["No effusion", "Pneumonia"]}'),
    ],
)
def test_one_sections_no_never_denies_the_next(read, name, text):
    reader = Reader(Vocabulary([Keyword("effusion"), Keyword("pneumonia")]))
    assert reader.stated(read(text, name).cases[0].caption) == {1}


def test_a_row_for_each_image_and_label(read, files):
    a, b, c = files("a.png", "b.png", "c.png")
    rows = "study_id,image_id,subject_id,path,label,report\n"
    rows += "s,1,p,a.png,mass,Text.\nt,3,q,c.png,,\ns,2,,b.png,mass,\ns,2,p,b.png,cyst,Text.\ns,2,p,b.png,cyst,Text.\n"
    assert read(rows).cases == [Case("s", "p", (a, b), ("mass", "cyst"), "Text."), Case("t", "q", (c,))]
    assert read("image,label\na.png,mass\na.png,cyst\n").cases == [Case("a.png", "", (a,), ("mass", "cyst"))]
    assert read("id,image1,image2,Label 1,Label 2\ns,a.png,b.png,mass,cyst\n").cases == [
        Case("s", "", (a, b), ("mass", "cyst"))
    ]


@pytest.mark.parametrize("column", ["patient", "caption", "yes", "say"])
def test_rows_that_contradict_each_other_stay_apart(read, column):
    assert len(read(f"id,image,{column}\ns,a.png,one\ns,b.png,two\n").cases) == 2


def test_a_column_for_each_label(read):
    rows = ",Path,Sex,Age,fold,No Finding,Edema,Support Devices,Age-related change\n"
    rows += "0,a.png,1,61,0,1.0,,0.0,\n1,b.png,0,44,1,,-1.0,1.0,TRUE\n2,c.png,0,1,1,,0,,no\n3,d.png,1,2,0,,,,\n"
    expected = [("No Finding",), ("Edema", "Support Devices", "Age-related change"), (), None]
    assert [case.keywords for case in read(rows).cases] == expected
    assert read(rows, columns={"keywords": "edema; no finding"}).cases[1].keywords == ("Edema",)
    assert read(rows, columns={"keywords": "Support Devices"}).cases[1].keywords == ("Support Devices",)
    assert read(rows, columns={"keywords": "-"}).cases[1].keywords is None
    lines = json.dumps({"image": "a.png", "Edema": 1, "Mass": False, "Cyst": None})
    assert read(lines, "a.jsonl").cases[0].keywords == ("Edema",)


@pytest.mark.parametrize("mark", ["1", "1.00", "1,0", "1.0E+00", "-1", "\N{MINUS SIGN}1.0", "(1)", "Yes", "x"])
def test_a_label_as_spreadsheets_write_it(read, mark):
    assert read(f"image;Other;Rare\na.png;{mark};0,0\n").cases[0].keywords == ("Other",)


def test_flags_beside_reports_are_no_labels(read):
    assert read("id,report,teaching,biopsy\n1,A mass.,1,0\n").cases[0].keywords is None
    assert read("id,report,Mass,Pleural Other\n1,A mass.,1,1\n").cases[0].keywords == ("Mass", "Pleural Other")


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("image,Edema\na,1\nb,0\nc,?\n", {}, "line 4: the label 'Edema' must be 1, 0, -1 or blank"),
        ("image,Edema,Mass\na,1,-1\nb,-1,-1\n", {}, "-1 may mean absent or uncertain"),
        ("image,Edema\na,1\n", {"columns": {"keywords": "Edema;Mass"}}, "no column headed 'Mass'"),
        ("image\na\n", {"images": "nowhere"}, "nowhere: the folder of images is not there"),
        ("image\na\n", {"dates": "ymd"}, "dmy or mdy"),
    ],
)
def test_what_is_unclear_is_refused(read, rows, options, cause):
    with pytest.raises(TableError, match=cause):
        read(rows, **options)


def test_nih(read, files):
    [image] = files("images_003/images/00000001_000.png")
    rows = "Image Index,Finding Labels,Follow-up #,Patient ID,OriginalImage[Width,Height],\n"
    assert read(f"{rows}00000001_000.png,Mass|Hernia,0,1,2682,2749,\n").cases == [
        Case("00000001_000.png", "1", (image,), ("Mass", "Hernia"))
    ]


def test_chexpert(read, files, tmp_path):
    names = [f"patient0000{n}/study1/view1_frontal.jpg" for n in (1, 2)]
    images = files(*(f"CheXpert/train/{name}" for name in names))
    rows = "Path,Edema\n" + "".join(f"CheXpert/train/{name},1.0\n" for name in names)
    assert read(rows, "CheXpert/train.csv").cases == [
        Case(name, name[:12], (image,), ("Edema",)) for name, image in zip(names, images, strict=True)
    ]


@pytest.mark.parametrize("heading", ["Patient ID", "Patient No", "Patient No.", "patient_number", "Patient #", "MRN"])
def test_an_id_outranks_a_name(read, heading):
    assert read(f"Patient,{heading},caption\nA B,77,Text.\n").cases[0].patient == "77"


@pytest.mark.parametrize("empty", ["NULL", "null", "N/A", "NA", "nan", "NaT", "#N/A", "\\N", "None", "-", "unknown"])
def test_words_for_an_empty_cell(read, tmp_path, empty):
    expected = [Case("1", images=(tmp_path / "a.png",))]
    assert read(f"id,image,patient,labels,report,split\n1,a.png{f',{empty}' * 4}\n").cases == expected
    record = {"id": 1, "image": "a.png"} | dict.fromkeys(("patient", "labels", "report"), empty)
    assert read(json.dumps(record), "a.jsonl").cases == expected


def test_patients_are_neither_split_nor_merged(read):
    cases = read("id,patient,caption\n1,7.0,A.\n2,7,B.\n7,,C.\n8,8,D.\n9,8,E.\n").cases
    assert [case.patient for case in cases] == ["7", "7", "patient of 7", "8", "8"]


def test_every_sheet_with_cases_is_read(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx",
        Notes=[["Column", "Meaning"], ["Report", "What was signed"], ["Colour", "Not used"]],
        First=[["id", "patient", "report"], [1, "P1", "A mass."]],
        Second=[["Later cases"], ["Befund", "id"], ["A cyst.", 2]],
        Labels=[["id", "Mass"], [1, 1]],
        Hidden=[["id", "report"], [3, "Old."]],
    )
    found = read_sources(path, {"caption": "Befund"})
    assert found.cases == [Case("1", "P1", (), ("Mass",), "A mass."), Case("2", caption="A cyst.")]
    assert found.cases[1].origin == f"{path}, sheet 'Second', line 3"
    assert found.notes[:2] == [
        f"{path}, sheet 'Notes': not read, since it holds no table of cases",
        f"{path}, sheet 'Hidden': not read, since it is hidden",
    ]


def test_a_sheet_whose_ids_start_again_keeps_its_cases(tmp_path):
    sheets = {name: [["id", "report"], [1, f"{name} one."], [2, "Normal."]] for name in ("May", "June")}
    found = read_sources(workbook(tmp_path / "a.xlsx", **sheets))
    assert [case.id for case in found.cases] == ["1", "2", "June/1", "June/2"]
    assert found.cases[2] == Case("June/1", caption="June one.")


def test_merged_cells_count_for_each_row(tmp_path):
    rows = [["Teaching file"], ["id", "patient", "report"], [], [1, "P1", "A mass."], [2], [3, None, "A cyst."]]
    path = workbook(tmp_path / "a.xlsx", ["A1:C1", "A2:A3", "B4:B6", "C4:C5"], Cases=[*rows, [4, None, "=C4"]])
    found = read_sources(path)
    assert [(case.patient, case.caption) for case in found.cases] == [
        *(("P1", "A mass."), ("P1", "A mass."), ("P1", "A cyst."), ("4", None))
    ]
    assert "without a saved value count as empty (1, the first in C7)" in found.notes[-1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    caption = "Épanchement, 5 mm ± 1 – it’s stable."
    (tmp_path / "a.txt").write_bytes(f"id\tcaption\r\n1\t{caption}\r\n".encode(encoding))
    assert read_sources(tmp_path / "a.txt").cases == [Case("1", caption=caption)]


@given(st.text("ab <>|;1.é±µ°×–’“≥½\xa0\u200b结节аб😀\x1b…Ã"))  # noqa: RUF001
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "text.csv"
    path.write_text(text, encoding="utf-8")
    assert read_text(path) == text


@pytest.mark.parametrize(
    "text",
    [
        *("2024-04-03", "20240403", "20240403140500", "2024/04/03", "2024.4.3", "03.04.2024", "3.4.24 14:05"),
        *("3 April 2024", "Apr 3, 2024 2:05 PM", "03-APR-24", "45385", "45385.5", "2024-04-03T23:30-05:00"),
    ],
)
def test_a_studys_date_and_description(read, text):
    [case] = read(f'id,caption,Study Date,Study Description\n1,A.,"{text}",CT HEAD\n').cases
    assert (case.date, case.description) == (date(2024, 4, 3), "CT HEAD")


@pytest.mark.parametrize(
    ("other", "order", "month", "day"),
    [("25/04/2024", None, 4, 3), ("04/25/2024", None, 3, 4), ("", "dmy", 4, 3), ("", "mdy", 3, 4)],
)
def test_another_row_or_the_user_settles_the_order_of_a_date(read, other, order, month, day):
    found = read(f"id,caption,signed_at\n1,A.,03/04/2024 14:05\n2,B.,{other}\n", dates=order)
    assert found.cases[0].signed == datetime(2024, month, day, 14, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "fault"),
    [("03/04/2024", "may have the day or the month first"), *((t, "is no date") for t in ("April 2024", "7", "soon"))],
)
def test_an_unclear_date_is_named_and_its_case_is_kept(read, text, fault):
    found = read(f"id,caption,date\n1,A.,{text}\n2,B.,04/04/2024\n")
    assert [case.date for case in found.cases] == [None, date(2024, 4, 4)]
    assert f"line 2: the date '{text}' {fault}" in found.notes[-1]


@given(st.text("0123456789/.-: TZ+AprPM", max_size=24))
def test_no_date_refuses_a_table(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "dates.csv"
    path.write_text(f"id,caption,date,signed_at\n1,A.,{text},{text}\n")
    assert [case.caption for case in read_sources(path).cases] == ["A."]


def test_images_are_found(read, files, tmp_path):
    beside, inner, deep, other = files("a.png", "Images/b.PNG", "Images/p1/c.png", "elsewhere/p1/a.png")
    cases = read("id,image\n1,a.png\n2,b.png\n3,c\n4,p2/c.png\n").cases
    assert [case.images for case in cases] == [(beside,), (inner,), (deep,), (tmp_path / "p2/c.png",)]
    for rows in ("id,image\na,a.png\n", "id,image\na,C:\\scans\\p1\\a.png\n", "id,label\na,mass\n"):
        assert read(rows, images=tmp_path / "elsewhere").cases[0].images == (other,)
    assert "say where they are with --images" in read("image\ngone.png\n").notes[-1]


def test_a_path_from_another_machine_is_found_in_the_images_folder_that_it_names(read, files):
    first, second = files("images/a.png", "images/b.png")
    cases = read("image\nD:\\archive\\Images\\a.png\n/gone/scans/b.png\n").cases
    assert cases[0].images == (first,) and cases[1].images != (second,)


def test_an_addendum_ends_the_impression(read):
    [case] = read("id,Findings,Conclusion,Addendum\n1,Clear.,No mass,A missed nodule.\n").cases
    assert case.caption == "FINDINGS: Clear.\nIMPRESSION: No mass. A missed nodule."


def test_no_image_is_guessed(read, files, tmp_path):
    files("images/p1/a.png", "images/p2/a.png", "flat/a.png")
    assert not read("image\na.png\n").cases[0].images[0].exists()
    cases = read("image\np1/a.png\np2/a.png\n", images=tmp_path / "flat").cases
    assert not any(case.images[0].exists() for case in cases)


def test_a_folder_names_the_tables_in_it(read, files, tmp_path):
    read("image,caption\na.png,Text.\n")
    (tmp_path / "LICENSE.txt").write_text("Use at your own risk.")
    with pytest.raises(TableError, match=r"also holds 'cases\.csv', which was not read"):
        read_sources(tmp_path)
    files("a.png")
    assert "also holds 'cases.csv', which was not read" in read_sources(tmp_path).notes[-1]
