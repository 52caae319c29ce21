"""How learning the wording, starting the server and completing grow with the signed reports."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.text.varied import varied_case
from benchmarks.timing import Row, seconds
from evidraft import Settings, Workspace
from evidraft.cases import Split
from evidraft.decoding.words import learn_words
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.vocabulary import Vocabulary
from evidraft.workspace.models.authorship import taught_wording
from evidraft.workspace.models.splits import by_split, cases_to_learn
from evidraft.workspace.models.wording import phrasebook_from
from evidraft.workspace.storage.cases import transaction
from evidraft.workspace.storage.database import connect
from evidraft.workspace.storage.folder import DATABASE
from tests.web.serving import ok, serving

SIZES = (10_000, 100_000)
TAUGHT = 200  # reports that the server's model is trained on
TYPED = 300  # keys of a new report, after each of which a completion is asked for


def run(scratch: Path, sizes: Sequence[int] = SIZES) -> Iterator[Row]:
    workspace, held = Workspace(scratch / "workspace"), TAUGHT
    workspace.import_cases(map(varied_case, range(TAUGHT)))
    workspace.train(Settings(**{n: replace(getattr(Settings, n), epochs=1) for n in ("keyword_network", "decoder")}))
    for size in sizes:
        workspace.import_cases(map(varied_case, range(held, size)))
        held = size
        alone = [sys.executable, "-m", __name__, workspace.path]  # so that the memory is its own
        learning, memory = map(float, subprocess.check_output(alone).split())
        yield Row(f"learning the wording, {size:,} reports", learning)
        yield Row("its peak memory", memory, unit="GB")
        yield from completing(workspace.path)


def completing(workspace: Path) -> Iterator[Row]:
    with transaction(connect(workspace / DATABASE)) as store:
        case = f"/api/cases/{min(store.reviews.refs_of([varied_case(0).id]).values())}"
    text, start = varied_case(max(SIZES)).caption or "", time.perf_counter()
    with serving(workspace, "--learn-every=0") as server:
        client = server.client()
        work = ok(client.post(f"{case}/open"))["work"] | {"answers": [{"keyword": "nodule", "reply": "yes"}]}

        def complete(typed: int) -> float:
            return seconds(lambda: ok(client.post(f"{case}/completion", json=work | {"text": text[:typed]})))

        complete(0)
        yield Row("from the server's start to its first completion", time.perf_counter() - start)
        times = [complete(typed) for typed in range(1, min(TYPED, len(text)))]
        yield Row("a completion, 95th percentile", 1000 * float(np.quantile(times, 0.95)), unit="ms")
        yield Row("the server's peak memory", peak_memory(server.process.pid), unit="GB")


def learn_wording(workspace: Path) -> None:
    """From the database to the reader, the phrasebook and the decoder's words."""
    with transaction(connect(workspace / DATABASE)) as store:
        training, vocabulary = by_split(cases_to_learn(store))[Split.TRAIN], Vocabulary(store.keywords())
    learn_words(map(taught_wording, training), Lexicon(vocabulary, phrasebook_from(training, vocabulary).wordings))


def peak_memory(process: int | str = "self") -> float:
    """In GB, on Linux. `getrusage` would count what the parent held when it started the process."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1e6


if __name__ == "__main__":
    print(seconds(lambda: learn_wording(Path(sys.argv[1]))), peak_memory())
