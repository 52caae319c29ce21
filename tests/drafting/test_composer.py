import re
from difflib import SequenceMatcher
from itertools import combinations

import archives
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidraft.reading.vocabulary import Keyword

CHEST, SECTIONS, FUNDUS = archives.chest(), archives.sections(), archives.fundus()


@pytest.mark.parametrize(
    ("yes", "expected"),
    [
        ("pleural effusion: left, small, possible", "There is a possible small left pleural effusion."),
        ("pleural effusion: bilateral", "There are bilateral pleural effusions."),
        ("nodule: 8 mm, right, upper lobe", "There is an 8 mm nodule in the right upper lobe."),
        ("nodule: multiple, ≥ 5 mm", "There are multiple ≥ 5 mm nodules."),
        ("pneumothorax: Apical, LEFT", "There is a left apical pneumothorax."),
        ("cardiomegaly: mild to moderate", "There is mild to moderate cardiomegaly."),
        ("fracture: near the hilum", "There is a fracture (near the hilum)."),
        ("Hernia, Hiatal: large", "There is a large hiatal hernia."),
    ],
)
def test_qualifiers_stand_where_english_puts_them(yes, expected):
    assert CHEST.composer.write(CHEST.brief([yes]), [["there", "is", "there", "are"]])[0] == expected


@pytest.mark.parametrize(
    ("yes", "expected"),
    [
        ("ct;axial;abdomen;mass;kidney;left", "Axial CT of the abdomen demonstrates a mass in the left kidney."),
        ("mri;coronal;t2 weighted;cyst;liver", "Coronal T2-weighted MR image demonstrates a cyst in the liver."),
        ("mri;t1 weighted;t2 weighted", "T1-weighted and T2-weighted MR image."),
        ("mri;mass;enhancement;edema", "MR image demonstrates an enhancing mass with edema."),
        ("ct;dilatation;vein", "CT demonstrates dilatation of a vein."),
        ("ct;mass;heterogeneous", "CT image demonstrates a heterogeneous mass."),
        ("ct;cyst;kidney;bilateral", "CT image demonstrates a cyst in the kidneys bilaterally."),
        ("ct;mass;kidney;liver;left", "CT image demonstrates a mass in the region of the kidney and the liver."),
        ("ct;axial;genitourinary;mass", "Axial genitourinary CT image demonstrates a mass."),
        ("ct;abdomen;left", "CT of the left side of the abdomen."),
        ("mass;liver", "There is a mass in the liver."),
    ],
)
def test_captions_read_as_the_archive_does(yes, expected):
    assert SECTIONS.drafts(yes.split(";"))[0] == expected


def test_a_keyword_that_a_qualifier_names_is_not_stated_twice():
    sentences = SECTIONS.drafts(["mass: left, kidney", "cyst: left, kidney", "kidney", "left"])[0].split(". ")
    assert len(sentences) == 2 and all(sentence.count("in the left kidney") == 1 for sentence in sentences)


def test_two_nouns_are_one_thing_only_where_the_archive_joins_them():
    keywords = ["mass", "lesion", Keyword("cyst", synonyms=("cystic",)), Keyword("liver", "anatomy")]
    texts = [("There is a mass lesion.", ["mass", "lesion"]), ("There is a cystic mass.", ["cyst", "mass"])]
    archive = archives.desk(keywords, texts * 3)
    assert archive.drafts(["mass", "lesion", "liver"])[0] == "There is a mass lesion in the liver."
    assert archive.drafts(["mass", "cyst", "liver"])[0] == "There is a mass and a cyst in the liver."


def test_a_report_keeps_the_archives_order_and_wording():
    assert re.fullmatch(
        r"The heart is enlarged\. (The l|L)ungs are clear\. (There is n|N)o pleural effusion\. "
        r"(There is a pneumothorax|A pneumothorax is \w+)\. (The bones are unremarkable|No acute bony abnormality)\.",
        CHEST.drafts(["cardiomegaly", "pneumothorax"], "rest")[0],
    )


def test_another_specialty_needs_no_list_of_its_own():
    first = FUNDUS.drafts(["Papilledema", "Hemorrhage, Retinal"], "rest")[0]
    assert first == "The optic disc is swollen. The macula is unremarkable. There is a retinal hemorrhage."
    assert (
        FUNDUS.drafts(["normal"])[0] == "The optic disc is normal. The macula is unremarkable. No retinal hemorrhage."
    )


def test_without_an_archive_the_sentence_is_plain_and_true():
    bare = archives.desk(["necrosis", "abscess", "normal", Keyword("liver", "anatomy"), "tortuous"], [])
    assert bare.drafts(["necrosis", "abscess", "liver"])[0] == "There is an abscess in the liver with necrosis."
    assert bare.drafts(["tortuous"]) == ["There is a tortuous appearance."]
    assert bare.drafts(["normal"]) == ["No abnormality is seen."]
    assert bare.drafts() == []


def test_words_that_would_join_into_another_keyword_are_kept_apart():
    bare = archives.desk(["mass", "cystic mass"], [])
    assert bare.drafts(["mass: cystic"], ["cystic mass"]) == ["Mass (cystic)."]


def test_an_unfamiliar_image_is_drafted_from_confirmed_keywords_alone():
    assert CHEST.drafts([], "rest", unfamiliar=True) == []
    for draft in CHEST.drafts(
        ["nodule"], ["pneumothorax"], sure=["scoliosis"], surely_not=["fracture"], unfamiliar=True
    ):
        assert draft.count(".") == 1 and "nodule" in draft


def test_drafts_really_differ():
    assert len(CHEST.drafts(["nodule: left"])) == 1
    drafts = CHEST.drafts(["cardiomegaly", "fracture"], "rest")
    assert len(drafts) > 1 and drafts[-1] == "The heart is enlarged. There is a fracture."
    assert all(SequenceMatcher(None, a.split(), b.split()).ratio() < 0.85 for a, b in combinations(drafts, 2))


# The judge below shares no code with the check. It can be this simple because it knows every phrase of the archive.
WORDS = {name: name.lower() for name in CHEST.vocabulary.names} | {
    "cardiomegaly": "cardiomegaly|enlarged",
    "hyperinflation": "hyperinflat",
    "pneumothorax": "pneumothora",
    "Hernia, Hiatal": "hiatal hernia",
}
NORMAL_STATEMENTS = {
    "heart.* normal": ["cardiomegaly"],
    "lungs are clear": ["consolidation", "nodule", "pulmonary edema", "hyperinflation"],
    "unremarkable|no acute bony": ["scoliosis", "fracture"],
}
QUALIFIERS = st.lists(st.sampled_from(["left", "small", "possible", "upper lobe", "12 mm"]), unique=True, max_size=3)
VERDICTS = st.sampled_from(["yes", "no", "no", "no", "open", "sure", "surely not", "surely not"])


@settings(max_examples=300)
@given(st.fixed_dictionaries({name: st.tuples(VERDICTS, QUALIFIERS) for name in WORDS}), st.booleans())
def test_no_draft_of_random_answers_breaks_the_promise(verdicts, unfamiliar):
    def having(*wanted):
        return [name for name, (verdict, _) in verdicts.items() if verdict in wanted]

    yes = [f"{name}: {', '.join(verdicts[name][1])}" for name in having("yes")]
    drafts = CHEST.drafts(yes, having("no"), having("sure"), having("surely not"), unfamiliar)
    assert drafts or not yes
    for draft in drafts:
        sentences = draft.lower().split(". ")
        denials = [s for s in sentences if re.search(r"\bno\b", s)]
        for name, words in WORDS.items():
            asserting = [s for s in sentences if s not in denials and re.search(words, s)]
            if name in having("yes"):
                assert any(all(qualifier in s for qualifier in verdicts[name][1]) for s in asserting), draft
            assert not asserting or name in having("yes", "sure"), draft
            assert not any(re.search(words, s) for s in denials) or name in having("no", "surely not"), draft
        for statement, needs in NORMAL_STATEMENTS.items():
            if any(re.search(statement, s) for s in sentences):
                assert set(needs) <= set(having("no", "surely not")), draft


@settings(max_examples=200)
@given(st.sets(st.sampled_from([name for name in SECTIONS.vocabulary.names if name not in ("mri", "coronal")])))
def test_any_mix_of_roles_states_every_finding_and_site_and_no_other(yes):
    patterns = {name: name for name in SECTIONS.vocabulary.names[12:]} | {"enhancement": "enhanc(ing|ement)"}
    drafts = SECTIONS.drafts(sorted(yes))
    assert drafts or not yes & patterns.keys()
    for draft in drafts:
        assert {name for name, words in patterns.items() if re.search(words, draft.lower())} == yes & patterns.keys()
        assert draft[0].isupper() and draft.endswith(".") and "  " not in draft
