"""The keywords that only one patient has. A rare diagnosis tells that they were here, so it is forgotten with them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache

from evidraft.findings import Status
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Keyword, Role, key_of
from evidraft.workspace.storage.traces import Trace


def unshared_names(own: Sequence[Trace], others: Iterable[Trace], reader: Reader) -> list[str]:
    """Of keywords, and the former names that a rename or a merge has left on a keyword that stays.

    Another's text keeps a keyword, even by denying it. An answer of no does not: it was only asked for.
    """
    vocabulary = reader.vocabulary

    @cache
    def named(name: str) -> str:
        wording = reader.lexicon.get(name)
        return vocabulary.names[wording.keyword] if wording else ""

    given = {name for trace in own for name in trace.had}
    read = (finding for trace in own for text in trace.texts for finding in reader.findings(text))
    had = {*map(named, given), *(finding.keyword for finding in read if finding.status != Status.ABSENT)}
    names = {name for name in had if name and Keyword(name).role == Role.FINDING}  # "left" or "CT" tells of nobody
    keys = set(map(key_of, given))
    former = {key_of(term): term for keyword in vocabulary for term in keyword.former if key_of(term) in keys}
    texts = set[str]()
    for trace in others:
        names.difference_update(map(named, trace.had))
        for name in (*trace.had, *trace.denied) if former else ():
            former.pop(key_of(name), None)
        texts.update(trace.texts)
        if not (names or former):
            return []
    while texts and (names or former):  # reading is slow, so it comes last
        text = texts.pop()
        names.difference_update(finding.keyword for finding in (reader.findings(text) if names else ()))
        former = {key: term for key, term in former.items() if key not in key_of(text)}
    return sorted({*names, *former.values()})


def without_names(keywords: Iterable[Keyword], names: Collection[str]) -> list[Keyword]:
    keys = set(map(key_of, names))

    def trimmed(keyword: Keyword) -> Keyword:
        lists = {name: getattr(keyword, name) for name in ("synonyms", "implied_by", "former", "approved", "vetoed")}
        kept = {name: tuple(term for term in terms if key_of(term) not in keys) for name, terms in lists.items()}
        return replace(keyword, **kept, written=keyword.written * (key_of(keyword.written) not in keys))  # type: ignore[arg-type]

    return [trimmed(keyword) for keyword in keywords if key_of(keyword.name) not in keys]
