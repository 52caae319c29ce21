"""python -m evidraft.experiments.poster TABLE --out FOLDER"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from evidraft.cases import Split
from evidraft.errors import EvidraftError
from evidraft.experiments.poster.comparison import Comparison, Plan


def compare(
    table: Annotated[Path, typer.Argument(help="Cases with an image, keywords and a caption.")],
    out: Annotated[Path, typer.Option(help="Keeps each finished step, so that a rerun goes on from there.")],
    keywords: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="A keyword table.")] = None,
) -> None:
    """Compare beam search, constrained search and DMMCS, with Show and Tell and with ViT-GPT2."""
    report(Comparison(Plan(table, keywords), out), out)


def report(comparison: Comparison, out: Path) -> None:
    print(", ".join(f"{len(comparison.sides[side])} {side} cases" for side in Split), end="\n\n")
    print("| Captioner | Search | α | BLEU-1 | BLEU-4 | ROUGE-L | Finding F1 | Tags stated | ms a case |")
    print("|---|---|" + "--:|" * 7)
    for name, search, alpha, (*figures, stated, milliseconds) in comparison.rows():
        cells = [name, search, alpha or "", *(f"{x:.3f}" for x in figures), f"{stated:.0%}", f"{milliseconds:.0f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    comparison.guide.plot().savefig(out / "mmcs.png")


if __name__ == "__main__":
    try:
        typer.run(compare)
    except EvidraftError as error:
        sys.exit(f"error: {error}")
