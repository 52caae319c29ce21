"""The findings of synthetic cases, and synthetic reports that state them."""

from random import Random

from evidraft.reading.language.english import capitalised
from evidraft.reading.sections import joined
from evidraft.reading.vocabulary import Keyword

# name: (prevalence, has a side, the sentences that state it, what the impression says of it)
_FINDINGS = {
    "cardiomegaly": (
        0.2,
        False,
        ["The heart is enlarged.", "The heart is {graded} enlarged.", "There is {grade} cardiomegaly."],
        "Cardiomegaly.",
    ),
    "consolidation": (
        0.14,
        True,
        ["There is consolidation in the {side} {lobe}.", "Consolidation is seen on the {side}."],
        "{side} lung consolidation.",
    ),
    "nodule": (
        0.14,
        True,
        ["There is a {size} nodule in the {side} {lobe}.", "A small nodule is seen on the {side}."],
        "{side} lung nodule.",
    ),
    "pulmonary edema": (
        0.08,
        False,
        ["There is pulmonary edema.", "{grade} pulmonary edema is present."],
        "Pulmonary edema.",
    ),
    "hyperinflation": (0.1, False, ["The lungs are hyperinflated.", "There is hyperinflation."], ""),
    "pleural effusion": (
        0.18,
        True,
        ["There is a {side} pleural effusion.", "A {amount} {side} pleural effusion is present."],
        "{side} pleural effusion.",
    ),
    "pneumothorax": (
        0.08,
        True,
        ["There is a {amount} {side} pneumothorax.", "A pneumothorax is seen on the {side}."],
        "{side} pneumothorax.",
    ),
    "pacemaker": (0.1, False, ["There is a pacemaker.", "A pacemaker is present."], ""),
    "scoliosis": (0.1, False, ["There is scoliosis.", "{grade} scoliosis is present."], ""),
    "fracture": (
        0.08,
        True,
        ["There is a fracture of the {side} clavicle.", "A fracture is seen on the {side}."],
        "{side} clavicle fracture.",
    ),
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
        for name, (prevalence, sided, *_) in _FINDINGS.items()
        if chance.random() < prevalence
    }


def write_report(findings: dict[str, str], chance: Random) -> str:
    """The side is the phantom's. Sizes, grades and lobes are drawn by chance."""
    body, impression = list[str](), list[str]()
    for names, normal in _PARTS:
        found = [name for name in names if name in findings]
        for name in found:
            grade, sentences, conclusion = chance.choice(["mild", "moderate"]), *_FINDINGS[name][2:]
            slots = {
                "side": findings[name],
                "grade": grade,
                "graded": f"{grade}ly",
                "size": f"{chance.choice([5, 6, 7, 9, 12])} mm",
            }
            slots |= {
                "lobe": chance.choice(["upper lobe", "lower lobe"]),
                "amount": chance.choice(["small", "moderate"]),
            }
            body.append(capitalised(chance.choice(sentences).format_map(slots)))
            impression += [capitalised(conclusion.format_map(slots))] if conclusion else []
        body += [] if found else chance.sample(normal, min(1, len(normal)))
    return joined({"findings": " ".join(body), "impression": " ".join(impression) or "No acute abnormality."})
