import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidraft.reading.lexicon import Lexicon
from evidraft.reading.mentions import read, stated_keywords
from evidraft.reading.vocabulary import Keyword, Vocabulary

LEXICON = Lexicon(
    Vocabulary(
        [
            Keyword("cardiomegaly", synonyms=("heart is enlarged",)),
            Keyword("device", implied_by=("pacemaker",)),
            Keyword("enhancement", synonyms=("enhancing",)),
            *map(
                Keyword, ["effusion", "pneumothorax", "mass", "mass effect", "Hernia, Hiatal", "clear cell carcinoma"]
            ),
        ]
    )
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Small effusions.", "effusion+"),
        ("No effusion or pneumothorax.", "effusion- pneumothorax-"),
        ("No mass, effusion, or pneumothorax is seen.", "mass- effusion- pneumothorax-"),
        ("No effusion, mild cardiomegaly.", "effusion- cardiomegaly+"),
        ("No effusion, large mass or pneumothorax.", "effusion- mass- pneumothorax-"),
        ("No effusion but a mass.", "effusion- mass+"),
        ("No effusion and the heart is enlarged.", "effusion- cardiomegaly+"),
        ("No effusion\nCardiomegaly", "effusion- cardiomegaly+"),
        ("There is no\neffusion.", "effusion-"),
        ("A mass without mass effect.", "mass+ mass effect-"),
        ("The heart is mildly enlarged.", "cardiomegaly+"),
        ("The heart is not enlarged.", "cardiomegaly-"),
        ("Pneumothorax is not seen.", "pneumothorax-"),
        ("The effusion has resolved.", "effusion-"),
        ("The effusion has not resolved.", "effusion+"),
        ("No change in the 1.5 cm mass.", "mass+"),
        ("Negative for pneumothorax.", "pneumothorax-"),
        ("The lungs are clear of effusion.", "effusion-"),
        ("A non-enhancing mass.", "enhancement- mass+"),
        ("Possible effusion.", "effusion?"),
        ("A mass, suspicious for clear cell carcinoma.", "mass+ clear cell carcinoma?"),
        ("Pneumothorax is suspected.", "pneumothorax?"),
        ("A mass cannot be excluded.", "mass?"),
        ("Mass or effusion.", "mass? effusion?"),
        ("A PACEMAKER and a hiatal hernia.", "device+ Hernia, Hiatal+"),
        ("The lungs are clear and the heart is enlarged.", "cardiomegaly+"),
        ("The massive opacity.", ""),
    ],
)
def test_each_mention_has_its_stance(text, expected):
    marks = {"ASSERTED": "+", "DENIED": "-", "HEDGED": "?"}
    found = [
        LEXICON.vocabulary.names[m.keyword] + marks[m.stance.name] for s in read(text, LEXICON) for m in s.mentions
    ]
    assert " ".join(found) == expected


PIECES = [
    "no",
    "not",
    "mass",
    "effect",
    "heart",
    "is",
    "enlarged",
    "non-",
    "or",
    ",",
    ".",
    "\n",
    "?",
    "normal",
    "İ",
    "1.5",
]


@given(st.one_of(st.text(max_size=80), st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join)))
def test_any_text_is_read_into_consistent_sentences(text):
    for sentence in read(text, LEXICON):
        assert len(sentence.stances) == len(sentence.tokens)
        assert all(0 <= m.start < m.end <= len(sentence.tokens) for m in sentence.mentions)
        assert all(text[t.start : t.end].casefold() in (t.word, "\n") for t in sentence.tokens)


@given(st.lists(st.sampled_from(["mass", "effusion", "pneumothorax", "cardiomegaly"]), min_size=1, unique=True))
def test_a_denied_list_states_nothing_and_an_asserted_one_everything(names):
    assert stated_keywords(f"No {', '.join(names)}.", LEXICON) == set()
    assert len(stated_keywords(f"There is {' and '.join(names)}.", LEXICON)) == len(names)
