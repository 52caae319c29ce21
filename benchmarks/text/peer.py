"""medspaCy with ConText and sections, and their default rules. It runs in an interpreter without evidraft.

python peer.py TABLE KEYWORD... prints a line of JSON for each report, and then the seconds that they took.
"""

import csv
import json
import sys
import time
from pathlib import Path

import medspacy
from loguru import logger
from medspacy.ner import TargetRule

logger.remove()  # its sentence splitter would spend time on debugging messages
table, *keywords = sys.argv[1:]
nlp = medspacy.load(medspacy_enable=[*medspacy.util.DEFAULT_PIPE_NAMES, "medspacy_sectionizer"])
nlp.get_pipe("medspacy_target_matcher").add([TargetRule(keyword, keyword) for keyword in keywords])
with Path(table).open(newline="") as file:
    texts = [row["caption"] for row in csv.DictReader(file)]
start = time.perf_counter()
read = [
    [(own.label_, own._.is_negated, own._.is_uncertain, own._.section_category) for own in report.ents]
    for report in nlp.pipe(texts)
]
elapsed = time.perf_counter() - start
print(*map(json.dumps, read), elapsed, sep="\n")
