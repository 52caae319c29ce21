"""Small synthetic archives of several specialties, and a writer made from one without any training by gradient."""

import random
from dataclasses import dataclass

from evidraft import Case
from evidraft.demo.reports import KEYWORDS, choose_findings, write_report
from evidraft.drafting.brief import Brief
from evidraft.drafting.phrasebook.learning import learn_phrasebook
from evidraft.drafting.writing.composer import Composer
from evidraft.reading.mining.corpus import TaggedText
from evidraft.reading.mining.lexicon_learning import learn_reader
from evidraft.reading.resolving import answers_of
from evidraft.reading.vocabulary import Keyword, Vocabulary


@dataclass
class Archive:
    """Drafts by the phrasebook's counts alone."""

    vocabulary: Vocabulary
    reports: list[TaggedText]

    def __post_init__(self):
        self.reader = learn_reader(self.vocabulary, self.reports)
        self.book = learn_phrasebook(self.reports, self.reader)
        self.composer = Composer(self.book, self.reader)
        self.check = self.composer.check

    def answers(self, yes=(), no=(), **more):
        """`no="rest"` rejects every keyword that is not confirmed."""
        if no == "rest":
            no = [name for name in self.vocabulary.names if name not in {answer.split(":")[0] for answer in yes}]
        return answers_of(Case("", yes=tuple(yes), no=tuple(no), **more), self.reader)

    def brief(self, yes=(), no=(), sure=(), surely_not=(), unfamiliar=False, **more):
        guesses = ([self.vocabulary.index(name) for name in names] for names in (sure, surely_not))
        return Brief.from_answers(self.reader, self.answers(yes, no, **more), *guesses, unfamiliar)

    def drafts(self, *answers, **more):
        return [candidate.text for candidate in self.composer.write(self.brief(*answers, **more))]

    def draft(self, *answers, **more):
        return self.drafts(*answers, **more)[0]

    def faults(self, text, *answers, **more):
        return self.check.faults(text, self.brief(*answers, **more))


def archive(keywords, tagged_texts):
    vocabulary = Vocabulary(Keyword(k) if isinstance(k, str) else k for k in keywords)
    tagged = enumerate(tagged_texts)
    return Archive(
        vocabulary, [TaggedText(f"p{n}", t, frozenset(map(vocabulary.index, tags))) for n, (t, tags) in tagged]
    )


def chest_reports(count=500):
    chance = random.Random(0)
    findings = [choose_findings(chance) for _ in range(count)]
    return [(write_report(own, chance), list(own)) for own in findings]


def chest():
    device = Keyword("device", implied_by=("defibrillator",))
    return archive([*KEYWORDS, device, "Hernia, Hiatal", "pneumoperitoneum", "mass"], chest_reports())


RENAL_KEYWORDS = ["kidney cyst", "kidney stone", "thick bladder wall", "nephrectomy"]


def renal_reports(count=300):
    """Whole ultrasound reports, which never call a stone a stone, and whose sentences lean on each other."""
    chance, texts = random.Random(2), []
    for _ in range(count):
        tags = [tag for tag in RENAL_KEYWORDS[:3] if chance.random() < 0.2]
        size, pole = (
            f"{chance.randint(4, 30) / 10} cm",
            f"{chance.choice(['left', 'right'])} {chance.choice(['upper', 'lower'])} pole",
        )
        cyst = f"A {size} cyst is seen in the {pole}, well defined. It shows no flow."
        sentences = [
            "The kidneys are normal in size.",
            cyst if "kidney cyst" in tags else "No focal renal lesion is seen.",
            f"An echogenic focus is seen in the {pole}, with shadowing." if "kidney stone" in tags else "",
            "The bladder is normal in shape.",
            "Its wall is thick." if "thick bladder wall" in tags else "Its wall is smooth.",
        ]
        texts.append((" ".join(filter(None, sentences)), tags))
    return texts


def renal():
    return archive(RENAL_KEYWORDS, renal_reports())


def captions():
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
    return archive(keywords, [(text, tags.split()) for text, tags in texts * 6])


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
    return archive(["Papilledema", "Drusen", "Hemorrhage, Retinal", "normal"], texts)
