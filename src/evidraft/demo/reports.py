"""The findings of synthetic cases, and synthetic reports that state them."""

from random import Random

from evidraft.reading.vocabulary import Keyword

# name: (prevalence, has a side, the sentences that state it)
_FINDINGS = {
    "cardiomegaly": (0.2, False, ["The heart is enlarged.", "The heart is mildly enlarged.", "There is cardiomegaly."]),
    "consolidation": (0.14, True, ["There is consolidation in the {} lung.", "Consolidation is seen on the {}."]),
    "nodule": (0.14, True, ["There is a nodule in the {} lung.", "A small nodule is seen on the {}."]),
    "pulmonary edema": (0.08, False, ["There is pulmonary edema.", "Mild pulmonary edema is present."]),
    "hyperinflation": (0.1, False, ["The lungs are hyperinflated.", "There is hyperinflation."]),
    "pleural effusion": (0.18, True, ["There is a {} pleural effusion.", "A small {} pleural effusion is present."]),
    "pneumothorax": (0.08, True, ["There is a {} pneumothorax.", "A pneumothorax is seen on the {}."]),
    "pacemaker": (0.1, False, ["There is a pacemaker.", "A pacemaker is present."]),
    "scoliosis": (0.1, False, ["There is scoliosis.", "Mild scoliosis is present."]),
    "fracture": (0.08, True, ["There is a fracture of the {} clavicle.", "A fracture is seen on the {}."]),
}
# The order of a report: each part's findings, and what is said where it has none of them.
_PARTS = [
    (["cardiomegaly"], ["The heart is normal in size.", "Heart size is within normal limits."]),
    (["consolidation", "nodule", "pulmonary edema", "hyperinflation"], ["The lungs are clear.", "Lungs are clear."]),
    (["pleural effusion"], ["No pleural effusion.", "There is no pleural effusion."]),
    (["pneumothorax"], ["No pneumothorax.", "No pneumothorax is seen."]),
    (["pacemaker"], []),
    (["scoliosis", "fracture"], ["The bones are unremarkable.", "No acute bony abnormality."]),
]

KEYWORDS = [Keyword(name, "finding") for name in _FINDINGS]


def choose_findings(chance: Random) -> dict[str, str]:
    return {
        name: chance.choice(["left", "right"]) if sided else ""
        for name, (prevalence, sided, _) in _FINDINGS.items()
        if chance.random() < prevalence
    }


def write_report(findings: dict[str, str], chance: Random) -> str:
    sentences = []
    for names, normal in _PARTS:
        found = [chance.choice(_FINDINGS[name][2]).format(findings[name]) for name in names if name in findings]
        sentences += found or chance.sample(normal, min(1, len(normal)))
    return " ".join(sentences)
