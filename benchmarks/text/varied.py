"""Synthetic reports that vary as signed ones do: routine lines recur, and most reports have a sentence of their own."""

from random import Random

from evidraft import Case
from evidraft.demo.reports import choose_findings, write_report

ASIDES = (
    "There is {grade} {term} near the {side} {site}.",
    "{size} mm {term} projects over the {side} {site}, unchanged since {year}.",
    "No {term} is seen in the {side} {site}.",
    "Possible {term} of the {side} {site}, which was not present in {year}.",
)
SITES = ("hilum", "apex", "lung base", "upper lobe", "lower lobe", "shoulder", "hemidiaphragm", "chest wall")


def varied_case(number: int) -> Case:
    """The words of its asides are made up, and follow a power law."""
    chance = Random(number)
    findings = choose_findings(chance)
    asides = "".join(f" {_aside(chance)}" for _ in range(chance.choice((0, 1, 1, 2, 3))))
    caption = write_report(findings, chance).replace("\n", f"{asides}\n", 1)
    return Case(f"s{50_000_000 + number}", f"p{10_000_000 + number // 3}", (), tuple(findings), caption)


def _aside(chance: Random) -> str:
    rank = int(chance.paretovariate(0.3)) % 30_000
    return chance.choice(ASIDES).format(
        term="".join(f"{'bdfgklmnpr'[int(digit)]}a" for digit in str(rank)) + "loma",
        grade=chance.choice(("mild", "moderate", "severe")),
        side=chance.choice(("left", "right")),
        site=chance.choice(SITES),
        size=chance.randrange(2, 40),
        year=chance.randrange(2005, 2025),
    )
