"""Each publisher's layout, with made-up rows."""

import gzip
import json
import tarfile

import pytest

from evidraft.cases import Case, Split
from evidraft.errors import TableError
from evidraft.formats.datasets.mimic import LABELS
from evidraft.formats.sources import read_sources
from evidraft.reading.vocabulary import Keyword

XML = """<eCitation><uId id="CXR9001"/><MedlineCitation><Article><Abstract>
<AbstractText Label="INDICATION">Cough</AbstractText><AbstractText Label="FINDINGS">Left opacity.</AbstractText>
<AbstractText Label="IMPRESSION">Follow up.</AbstractText></Abstract></Article></MedlineCitation>
<MeSH><major>Opacity/lung/left</major><major>Aorta, Thoracic/ tortuous</major><automatic>scar</automatic></MeSH>
<parentImage id="CXR9001_IM-1"/></eCitation>"""
CAPTION = "FINDINGS: Left opacity.\nIMPRESSION: Follow up."
TAGS = ("opacity", "tortuous aorta")


@pytest.fixture
def lay_out(tmp_path):
    def write(files):
        for name, content in files.items():
            text = (content if isinstance(content, str) else json.dumps(content)).encode()
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
        return tmp_path

    return write


def test_open_i_unpacked_and_packed(lay_out):
    home = lay_out(
        {"ecgen-radiology/9001.xml": XML, "ecgen-radiology/2.xml": "<eCit", "NLMCXR_png/CXR9001_IM-1.png": ""}
    )
    with tarfile.open(home / "NLMCXR_reports.tgz", "w:gz") as archive:
        archive.add(home / "ecgen-radiology", "ecgen-radiology")
    expected = Case("CXR9001", "", (home / "NLMCXR_png/CXR9001_IM-1.png",), TAGS, CAPTION, indication="Cough")
    for source in (home, home / "ecgen-radiology", home / "NLMCXR_reports.tgz"):
        found = read_sources(source)
        assert found.cases == [expected]
        assert ["not XML" in problem.error for problem in found.problems] == [True]


def test_kaggle(lay_out):
    reports = (
        "uid,MeSH,Problems,image,indication,comparison,findings,impression\n"
        '9001,"Opacity/lung;Aorta, Thoracic/tortuous",Opacity,Chest,Cough,,Left opacity.,Follow up.\n'
        "9002,No Indexing,No Indexing,Chest,,,,Limited.\n"
    )
    projections = "uid,filename,projection\n9001,l.dcm.png,Lateral\n9001,f.dcm.png,Frontal\n"
    images = "images/images_normalized"
    home = lay_out({"indiana_reports.csv": reports, "indiana_projections.csv": projections, f"{images}/f.dcm.png": ""})
    assert read_sources(home).cases == [
        Case(
            "CXR9001", "", (home / images / "f.dcm.png", home / images / "l.dcm.png"), TAGS, CAPTION, indication="Cough"
        ),
        Case("CXR9002", caption="IMPRESSION: Limited."),
    ]


def test_a_data_sets_files_are_found_in_any_letter_case(lay_out):
    files = {"train_captions.CSV": "ID,Caption\na,A mass.\n", "Train_Concepts.CSV": "ID,CUIs\na,C0000001\n"}
    [case] = read_sources(lay_out(files | {"CUI_mapping.CSV": "C0000001,Mass\n"})).cases
    assert (case.caption, case.keywords) == ("A mass.", ("Mass",))


def test_r2gen_without_images_borrows_tags(lay_out):
    items = [{"id": f"CXR900{n}_IM-1", "report": "Text.", "image_path": [f"{n}/0.png"]} for n in (1, 2)]
    splits = {"train": items[:1], "  ": [items[1] | {"split": "test"}]}
    found = read_sources(lay_out({"annotation.json": splits, "ecgen-radiology/9001.xml": XML}))
    assert found.cases == [
        Case("CXR9001_IM-1", "CXR9001", (), TAGS, "Text.", split=Split.TRAIN),
        Case("CXR9002_IM-1", "CXR9002", (), None, "Text.", split=Split.TEST),
    ]
    assert "text alone" in found.notes[-1]


def test_peir_gross(lay_out):
    files = {
        "peir_gross_captions.json": {"1.jpg": 'GROSS: "cut"\nsurface', "2.jpg": "Liver"},
        "peir_gross_tags.json": {"1.jpg": ["gross"], "2.jpg": ["liver"]},
        "train_images.tsv": '1.jpg\tGROSS: "cut"\nsurface\n',
        "test_images.tsv": "2.jpg\tLiver\n",
        "peir_gross_images/1.jpg": "",
    }
    home = lay_out({f"peir_gross/{name}": content for name, content in files.items()})
    images = home / "peir_gross" / "peir_gross_images"
    assert read_sources(home).cases == [
        Case("1.jpg", "", (images / "1.jpg",), ("gross",), 'GROSS: "cut"\nsurface', split=Split.TRAIN),
        Case("2.jpg", "", (images / "2.jpg",), ("liver",), "Liver", split=Split.TEST),
    ]


def test_mimic(lay_out):
    study = "files/p99/p99000001/s59000001"
    home = lay_out(
        {
            "mimic-cxr-2.0.0-split.csv.gz": "dicom_id,study_id,subject_id,split\n"
            + "".join(f"{name},59000001,99000001,validate\n" for name in "ab"),
            "mimic-cxr-2.0.0-chexpert.csv.gz": f"study_id,{','.join(LABELS)}\n59000001,1.0,0.0,-1.0,\n",
            f"{study}.txt": " INDICATION: Cough.\n\n FINDINGS:\n Basal\n atelectasis.\n\n IMPRESSION: As above.",
            f"{study}/a.jpg": "",
        }
    )
    views, caption = (
        (home / study / "a.jpg", home / study / "b.jpg"),
        "FINDINGS: Basal atelectasis.\nIMPRESSION: As above.",
    )
    assert read_sources(home).cases == [
        Case("s59000001", "p99000001", views, ("atelectasis", "consolidation"), caption, split=Split.VALIDATION)
    ]


@pytest.mark.parametrize(
    "files",
    [
        {
            "ImageCLEFmedical_Caption_2023_caption_prediction_valid_labels.csv": "ID\tcaption\nx\tCT, with a cyst.\n",
            "ImageCLEFmedical_Caption_2023_concept_detection_valid_labels.csv": "ID\tcuis\nx\tC0000001;C0000002\n",
            "ImageCLEFmedical_Caption_2023_cui_mapping.csv": "C0000001\tCyst, Simple\nC0000003\tMass\n",
        },
        {
            "valid_captions.csv": 'ID,Caption\nx,"CT, with a cyst."\n',
            "valid_concepts.csv": "ID,CUIs\nx,C0000001;C0000002\n",
            "valid_concepts_manual.csv": "ID,CUIs\nx,C0000002\n",
            "cui_mapping.csv": 'CUI,Canonical name\nC0000001,"Cyst, Simple"\n',
        },
        {
            "valid_captions.csv": "sep=;\nCaption; ID;\nCT, with a cyst.; x;\n",
            "valid_concepts.csv": 'ID;CUIs\nx;"C0000001;C0000002"\n',
            "cui_names.csv": "Name; CUI\nCyst, Simple ; C0000001\n",
        },
    ],
)
def test_imageclef_and_roco(lay_out, files):
    home = lay_out(files | {"valid/x.jpg": ""})
    found, keywords = read_sources(home), ("Cyst, Simple", "C0000002")
    assert found.cases == [Case("x", "", (home / "valid/x.jpg",), keywords, "CT, with a cyst.", split=Split.VALIDATION)]
    assert found.keywords == [Keyword("Cyst, Simple", implied_by=("C0000001",))]


def test_medpix(lay_out):
    description = {"Caption": "Small nodule. ", "Modality": "MR - T1W w/Gadolinium", "Plane": "Transverse"}
    entry = {"Type": "MR", "U_id": "MPX9001", "image": "MPX9001_1", "Description": description, "Location": "Spine"}
    files = {"Descriptions.json": [entry], "splitted_dataset/descriptions_dev.jsonl": entry, "images/MPX9001_1.png": ""}
    [case] = read_sources(lay_out({f"MedPix-2-0/{name}": content for name, content in files.items()})).cases
    assert (case.patient, case.caption, case.keywords, case.split) == ("MPX9001", "Small nodule.", None, "validation")
    assert [term for _, term in case.header] == ["MRI", "axial", "contrast-enhanced", "T1-weighted", "spine"]


def test_a_users_table_with_a_publishers_name_is_a_table(lay_out):
    home = lay_out({"train_captions.csv": "id,caption,keywords\n1,Text.,mass\n"})
    assert read_sources(home / "train_captions.csv").cases == [Case("1", keywords=("mass",), caption="Text.")]


def test_a_changed_layout_is_refused_with_its_cause(lay_out):
    with pytest.raises(TableError, match=r"looks like MedPix 2\.0, but is not as published: 'U_id' is missing"):
        read_sources(lay_out({"Descriptions.json": [{"image": "a"}]}))


def test_an_appearance_is_that_of_the_innermost_part(lay_out):
    tags = "Lung/hilum/lymph nodes/left/enlarged;Lung/hilum/prominent;Heart Atria/right/prominent;Lung/apex/obscured"
    home = lay_out({"indiana_reports.csv": f"uid,MeSH,findings,impression\n9001,{tags},Adenopathy.,\n"})
    [case] = read_sources(home).cases
    assert case.keywords == ("enlarged lymph nodes", "prominent hilum", "prominent atrium", "obscured lung")


@pytest.mark.parametrize(
    ("report", "caption"),
    [
        (" HISTORY: Cough.\n\n CHEST, TWO VIEWS:\n\n Left\n opacity.\n\n IMPRESSION: Follow up.", CAPTION),
        (" HISTORY: Cough.\n\n PA AND LATERAL VIEWS OF THE CHEST:  Left opacity.\n\n CONCLUSION: Follow up.", CAPTION),
        (" CHEST RADIOGRAPH\n\n INDICATION:\n\n Cough.\n\n Left opacity.\n\n IMPRESSION:\n\n Follow up.", CAPTION),
        (" AP CHEST, 10:11 A.M., ___\n\n COMPARISON: ___.\n\n Left opacity.\n\n No edema.", "Left opacity. No edema."),
        (" Left opacity.", "Left opacity."),
        (
            " EXAMINATION: CHEST (PA AND LAT)\n\n HISTORY: Cough.\n\n Fever.\n\n FINDINGS: Left opacity.",
            "Left opacity.",
        ),
        (" FINDINGS:\n\n LUNGS: No edema\n\n PLEURA: Effusion.", "LUNGS: No edema. PLEURA: Effusion."),
        (" HISTORY: Cough.\n\n IMPRESSION:\n AP CHEST COMPARED TO ___:\n\n Follow up.", "IMPRESSION: Follow up."),
        (" IMPRESSION: Follow up.\n\n NOTIFICATION: By phone.\n\n At noon.", "IMPRESSION: Follow up."),
        (" HISTORY: Cough.", None),
    ],
)
def test_mimics_findings_under_any_heading(lay_out, report, caption):
    listing = "dicom_id,study_id,subject_id,split\na,5.0,99,train\n"
    text = f" WET READ: ___ 8:00 PM\n Edema.\n ______\n     FINAL REPORT\n{report}\n"
    home = lay_out({"mimic-cxr-2.0.0-split.csv": listing, "files/p99/p99/s5.txt": text})
    assert read_sources(home).cases[0].caption == caption


def test_imageclefs_names_and_images_elsewhere(lay_out):
    files = {"train_captions.csv": "ID,Caption\nx,A cyst.\n", "train_concepts.csv": "ID,CUIs\nx,C0000001\n"}
    home = lay_out(files | {"cui_names.csv": "CUI,Name\nC0000001,Cyst\n", "pictures/x.jpg": ""})
    [case] = read_sources(home, images=home / "pictures").cases
    assert (case.keywords, case.images) == (("Cyst",), (home / "pictures/x.jpg",))
