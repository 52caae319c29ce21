"""Progress bars for long work, on standard error and only in a terminal."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.progress import track as rich_track


def track[T](steps: Sequence[T], description: str) -> Iterable[T]:
    console = Console(stderr=True)
    if len(steps) < 2 or not console.is_terminal:
        return steps
    return rich_track(steps, description, console=console, transient=True)
