"""Small synthetic archives of several specialties, and a writer made from one without any training by gradient."""

import random
from dataclasses import dataclass

from evidraft.demo.reports import KEYWORDS, choose_findings, write_report
from evidraft.drafting.brief import Brief
from evidraft.drafting.style import Style
from evidraft.reading.answers import Answers
from evidraft.reading.corpus import TaggedText
from evidraft.reading.lexicon_learning import learn_lexicon
from evidraft.reading.tokens import words_of
from evidraft.reading.vocabulary import Keyword, Vocabulary


@dataclass
class Desk:
    """Drafts with the archive's own reports standing in for the decoder's samples."""

    vocabulary: Vocabulary
    reports: list[TaggedText]

    def __post_init__(self):
        self.lexicon = learn_lexicon(self.vocabulary, self.reports)
        self.style = Style.from_reports(self.reports, self.lexicon)
        self.composer = self.style.composer(self.vocabulary)
        self.check = self.composer.check

    def brief(self, yes=(), no=(), sure=(), surely_not=(), unfamiliar=False):
        """`no="rest"` rejects every keyword that is not confirmed."""
        vocabulary = self.vocabulary
        if no == "rest":
            no = [name for name in vocabulary.names if name not in {answer.split(":")[0] for answer in yes}]
        guesses = ([vocabulary.index(name) for name in names] for names in (sure, surely_not))
        return Brief.from_answers(vocabulary, Answers.from_text(yes, no, vocabulary), *guesses, unfamiliar)

    def drafts(self, *answers, **more):
        return self.composer.write(self.brief(*answers, **more), [words_of(r.text) for r in self.reports[:30]])

    def faults(self, text, *answers, **more):
        return self.check.faults(text, self.brief(*answers, **more))


def desk(keywords, tagged_texts):
    vocabulary = Vocabulary(Keyword(k) if isinstance(k, str) else k for k in keywords)
    reports = [
        TaggedText(f"p{n}", text, frozenset(map(vocabulary.index, tags))) for n, (text, tags) in enumerate(tagged_texts)
    ]
    return Desk(vocabulary, reports)


def chest_reports(count=500):
    chance = random.Random(0)
    findings = [choose_findings(chance) for _ in range(count)]
    return [(write_report(own, chance), list(own)) for own in findings]


def chest():
    device = Keyword("device", implied_by=("defibrillator",))
    return desk([*KEYWORDS, device, "Hernia, Hiatal"], chest_reports())


def sections():
    """Captions of CT and MR images, with every role of keyword."""
    groups = {
        "modality": ["ct", "mri"],
        "plane": ["axial", "coronal"],
        "technique": ["t1 weighted", "t2 weighted", "contrast enhanced"],
        "region": ["abdomen", "genitourinary"],
        "side": ["left", "right", "bilateral"],
        "anatomy": ["kidney", "liver", "vein"],
        "finding": ["mass", "cyst", "edema", "dilatation", "enhancement", "heterogeneous"],
    }
    synonyms = {"mri": ("mr",), "enhancement": ("enhancing",), "vein": ("veins",)}
    keywords = [
        Keyword(name, group, group in ("modality", "plane"), synonyms.get(name, ()))
        for group, names in groups.items()
        for name in names
    ]
    texts = [
        ("Axial CT of the abdomen demonstrates a large mass in the left kidney.", "ct axial abdomen mass left kidney"),
        ("Coronal T2-weighted MR image demonstrates a cyst in the liver.", "mri coronal cyst liver"),
        ("Axial MRI demonstrates an enhancing mass with edema.", "mri axial enhancement mass edema"),
        ("CT demonstrates dilatation of the portal vein and gastric veins.", "ct dilatation vein"),
        ("Axial T1-weighted MR image demonstrates cysts in the kidneys.", "mri axial cyst kidney"),
    ]
    return desk(keywords, [(text, tags.split()) for text, tags in texts * 6])


def fundus():
    """Tags that the text never uses as they stand, and a tag for normal."""
    chance, texts = random.Random(1), []
    for _ in range(240):
        tags = [tag for tag in ("Papilledema", "Drusen", "Hemorrhage, Retinal") if chance.random() < 0.25]
        sentences = [
            "The optic disc is swollen." if "Papilledema" in tags else "The optic disc is normal.",
            "There are drusen." if "Drusen" in tags else "The macula is unremarkable.",
            "There is a retinal hemorrhage." if "Hemorrhage, Retinal" in tags else "No retinal hemorrhage.",
        ]
        texts.append((" ".join(sentences), tags or ["normal"]))
    return desk(["Papilledema", "Drusen", "Hemorrhage, Retinal", "normal"], texts)
