"""What the terminal and the page call an evaluation's figures."""

SOURCES = {"table": "the table", "test": "the test split", "held_out": "the held-out patients"}
FIGURES = {
    "map": "mAP",
    "f1": "F1",
    "f1_after_answers": "F1 after the answers",
    **{f"bleu{n}": f"BLEU-{n}" for n in range(1, 5)},
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr",
    "finding_micro_f1": "Finding F1, micro",
    "finding_macro_f1": "Finding F1, macro",
    "confirmed_stated": "Confirmed findings stated",
    "distinct": "Distinct texts",
}
COLUMNS = {
    "labelled": "Cases",
    "holds": "Holds",
    "found": "Found",
    "missed": "Missed",
    "false_alarms": "False",
    "precision": "Precision",
    "recall": "Recall",
    "auroc": "AUROC",
}


def figure(value: float | None) -> str:
    return "-" if value is None else str(value) if isinstance(value, int) else f"{value:.3f}"


def percent(probability: float) -> str:
    """Never 0% or 100%, which no model knows."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"
