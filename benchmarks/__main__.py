"""`python -m benchmarks [SECTION...]` prints a Markdown table for each section."""

import argparse
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

ON_TEXT = ("reading", "wording")  # in the package `text`
SECTIONS = ("folder", "search", "guided", "commands", "scaling", "archive", "study", "reviewing", "page", *ON_TEXT)


def report(section: str) -> None:
    print(f"\n| {section} | evidraft | usual | usual / evidraft |\n|---|--:|--:|--:|")
    package = "benchmarks.text" if section in ON_TEXT else "benchmarks"
    with tempfile.TemporaryDirectory() as scratch:
        for row in import_module(f"{package}.{section}").run(Path(scratch)):
            peer = f"{row.usual:.3g} {row.unit} | {row.usual / row.ours:.2f}" if row.usual else " | "
            print(f"| {row.name} | {row.ours:.3g} {row.unit} | {peer} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Times evidraft on synthetic data.")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; default: all")
    sections = parser.parse_args().sections or SECTIONS
    if unknown := set(sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}")
    if len(sections) == 1:
        report(sections[0])
    else:  # a process each, so that none starts with another's memory or caches
        for name in sections:
            subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)
