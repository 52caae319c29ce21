"""Renaming, merging and deleting keywords. History is never rewritten: an old name lives on as a synonym."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from sqlalchemy import Engine

from evidraft.cases import Case
from evidraft.errors import AnswerError
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.vocabulary import Keyword, Vocabulary, key_of
from evidraft.workspace.models.wording import live_keywords
from evidraft.workspace.storage.cases import Store, transaction

LONGEST_NAME = 100


class Renamer:
    """Puts the keywords of stored reports under today's names, and leaves out deleted ones."""

    def __init__(self, store: Store) -> None:
        known, deleted = Vocabulary(store.keywords()), Vocabulary(store.keywords(deleted=True))

        def today(name: str) -> str:
            at = known.get(name)
            return known.names[at] if at is not None else name * (deleted.get(name) is None)

        self._name = cache(today)

    def case(self, case: Case) -> Case:
        names = case.keywords and tuple(filter(None, dict.fromkeys(map(self._name, case.keywords))))
        findings = case.findings and tuple(
            replace(f, keyword=new) for f in case.findings if (new := self._name(f.keyword))
        )
        return (
            case
            if (names, findings) == (case.keywords, case.findings)
            else replace(case, keywords=names, findings=findings)
        )


def clean_name(name: str) -> str:
    name = " ".join(name.split())
    if not any(character.isalnum() for character in key_of(name)):
        raise AnswerError("a keyword needs a letter or a digit")
    if len(name) > LONGEST_NAME or ";" in name or not name.isprintable():
        raise AnswerError(f"a keyword has at most {LONGEST_NAME} printable characters, and no semicolon")
    return name


@contextmanager
def editing_keywords(path: Path, engine: Engine) -> Iterator[tuple[Store, Vocabulary]]:
    """Keywords that were only proposed become the workspace's own, once someone builds on them."""
    with transaction(engine, writing=True) as store:
        listed = Vocabulary(store.keywords())
        store.put_keywords([keyword for keyword in live_keywords(path, store) if listed.get(keyword.name) is None])
        yield store, Vocabulary(store.keywords())


def rename_keyword(path: Path, engine: Engine, old: str, new: str) -> Keyword:
    new = clean_name(new)
    with editing_keywords(path, engine) as (store, vocabulary):
        source, at = _named(old, vocabulary), vocabulary.get(new)
        target = source if at is None else vocabulary.keywords[at]
        name = new if target is source else target.name

        def others(*terms: str) -> tuple[str, ...]:
            return tuple(term for term in dict.fromkeys(terms) if key_of(term) != key_of(name))

        renamed = replace(
            target,
            name=name,
            group=target.group or str(target.role),
            synonyms=others(*target.synonyms, source.name, *source.synonyms),
            implied_by=others(*target.implied_by, *source.implied_by),
            code=target.code or source.code,
            former=others(*target.former, source.name, *source.synonyms),
            vetoed=others(*target.vetoed, *source.vetoed),
            written="" if target is source else target.written,
        )
        store.remove_keyword(source.name)
        store.put_keywords([renamed])
    return renamed


def delete_keyword(path: Path, engine: Engine, name: str) -> None:
    """It is no longer asked about, read, written or exported. Reports keep their text."""
    with editing_keywords(path, engine) as (store, vocabulary):
        store.put_keywords([_named(name, vocabulary)], deleted=True)


def drop_synonym(path: Path, engine: Engine, name: str, synonym: str) -> Keyword:
    with editing_keywords(path, engine) as (store, vocabulary):
        keyword, key = _named(name, vocabulary), key_of(synonym)
        if key not in map(key_of, (*keyword.synonyms, *keyword.implied_by)):
            raise AnswerError(f"'{synonym}' is no synonym of '{keyword.name}'")
        if key in map(key_of, (*store.stored_names(), *keyword.former)):
            raise AnswerError(f"stored reports or models know '{keyword.name}' as '{synonym}', so it has to stay")
        synonyms, narrower = (
            tuple(t for t in own if key_of(t) != key) for own in (keyword.synonyms, keyword.implied_by)
        )
        written = keyword.written * (key_of(keyword.written) != key)
        store.put_keywords([changed := replace(keyword, synonyms=synonyms, implied_by=narrower, written=written)])
    return changed


def _named(name: str, vocabulary: Vocabulary) -> Keyword:
    """By its name or a synonym alone: a change that cannot be undone takes no guess."""
    if (at := vocabulary.get(name)) is None:
        raise AnswerError(f"unknown keyword '{name}'{Lexicon(vocabulary).hint(name)}")
    return vocabulary.keywords[at]
