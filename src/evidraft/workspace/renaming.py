"""Naming keywords. History is never rewritten: an old name lives on as a synonym."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from sqlalchemy import Engine

from evidraft.cases import Case
from evidraft.errors import AnswerError
from evidraft.reading.vocabulary import Keyword, Vocabulary, key_of
from evidraft.workspace.storage.cases import transaction

LONGEST_NAME = 100


class Renamer:
    """Puts the keywords of stored reports under today's names."""

    def __init__(self, keywords: Iterable[Keyword]) -> None:
        known = Vocabulary(keywords)
        self._name = cache(lambda name: name if (at := known.get(name)) is None else known.names[at])

    def case(self, case: Case) -> Case:
        names = case.keywords and tuple(dict.fromkeys(map(self._name, case.keywords)))
        return case if names == case.keywords else replace(case, keywords=names)


def clean_name(name: str) -> str:
    name = " ".join(name.split())
    if not any(character.isalnum() for character in key_of(name)):
        raise AnswerError("a keyword needs a letter or a digit")
    if len(name) > LONGEST_NAME or ";" in name or not name.isprintable():
        raise AnswerError(f"a keyword has at most {LONGEST_NAME} printable characters, and no semicolon")
    return name


def rename_keyword(engine: Engine, old: str, new: str) -> Keyword:
    new = clean_name(new)
    with transaction(engine, writing=True) as store:
        vocabulary = Vocabulary(store.keywords())
        source, at = vocabulary.keywords[vocabulary.index(old)], vocabulary.get(new)
        target = source if at is None else vocabulary.keywords[at]
        name = new if target is source else target.name
        synonyms = dict.fromkeys([*target.synonyms, source.name, *source.synonyms])
        renamed = replace(
            target,
            name=name,
            group=target.group or str(target.role),
            synonyms=tuple(synonym for synonym in synonyms if key_of(synonym) != key_of(name)),
            implied_by=tuple(dict.fromkeys([*target.implied_by, *source.implied_by])),
        )
        store.remove_keyword(source.name)
        store.put_keywords([renamed])
    return renamed
