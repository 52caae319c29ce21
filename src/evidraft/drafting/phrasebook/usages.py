"""How an archive treats each keyword: what it calls it, where it finds it, and whether impressions carry it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from evidraft.drafting.phrasebook.book import Traits, Usage
from evidraft.drafting.phrasebook.routine import concludes, is_all_clear
from evidraft.findings import Finding
from evidraft.reading.language import anatomy, english
from evidraft.reading.lexicon import Lexicon, key_for
from evidraft.reading.mining.corpus import TaggedText, count_patients
from evidraft.reading.parsing.sentence import Mention, Sentence
from evidraft.reading.parsing.tagging import Kind
from evidraft.reading.reader import Reader, Statement
from evidraft.reading.sections import ASSERTING, Section
from evidraft.reading.vocabulary import STUDY_ROLES, Keyword, Role, natural_name
from evidraft.settings import MIN_PATIENTS

IMPLIED = 0.9  # of a keyword's mentions hold a word that adds nothing to it: the aorta, for "tortuous"
SEATED = 0.7  # of its mentions that name an organ name its own
CAPTIONS = 0.1  # of an archive's reports go from the picture to the findings by a verb, where that is its habit


@dataclass(frozen=True)
class Use:
    """One sentence of a signed report."""

    report: TaggedText
    statement: Statement
    place: float
    organs: frozenset[str]  # that it names, or else that the sentence before it did

    @property
    def sentence(self) -> Sentence:
        return self.statement.sentence

    @property
    def is_drafted(self) -> bool:
        return self.sentence.text in self.report.drafted


def uses_in(report: TaggedText, reader: Reader) -> list[Use]:
    statements, uses = reader.statements(report.text), []
    for section in ASSERTING:
        own, organs = [statement for statement in statements if statement.section == section], frozenset[str]()
        for at, statement in enumerate(own):
            seats = (reader.lexicon.organs[m.keyword] for m in statement.sentence.mentions)
            organs = statement.sentence.organs.union(*seats) or organs
            uses.append(Use(report, statement, (at + 0.5) / len(own), organs))
    return uses


def learn_usages(archive: Sequence[Sequence[Use]], reader: Reader) -> dict[str, Usage]:
    mentions = defaultdict[int, list[tuple[Use, Mention]]](list)
    counts, concluded, carried, judged, cleared = (Counter[int]() for _ in range(5))
    for uses in filter(None, archive):
        keywords = uses[0].report.keywords
        counts.update(keywords)
        if impression := [use for use in uses if use.statement.section == Section.IMPRESSION]:
            concluded.update(keywords)
            stated = {m.keyword for use in impression for m in use.sentence.mentions if m.finding.holds}
            is_clear = any(is_all_clear(use.sentence) for use in impression)
            carried.update(keywords & stated)
            cleared.update(keywords if is_clear else ())
            judged.update(
                keywords if is_clear or not stated else keywords & stated
            )  # not where another finding decided
        else:
            judged.update(keywords)
            cleared.update(
                k for k in keywords if any(concludes(use.sentence, reader.lexicon.organs[k]) for use in uses)
            )
        for use in uses:
            for mention in () if use.is_drafted else use.sentence.mentions:
                mentions[mention.keyword] += [(use, mention)] * (mention.finding.holds and mention.keyword in keywords)
    usages = {}
    for keyword, count in counts.items():
        own = mentions[keyword]
        places = [use.place for use, _ in own if use.statement.section == Section.FINDINGS]
        descriptors = count_patients(
            (use.report.patient, (m.wording.phrase, d)) for use, m in own for d in m.finding.descriptors
        )
        usages[reader.vocabulary.names[keyword]] = Usage(
            reports=count,
            term=_term(own, reader.vocabulary.keywords[keyword]),
            as_object=_as_object(own),
            organs=_organs(own),
            place=round(fmean(places), 3) if places else None,
            implied=_implied(own),
            descriptors={w: tuple(d for other, d in descriptors if other == w) for w, _ in descriptors},
            traits=count_patients((use.report.patient, trait) for use, m in own for trait in traits_of(m.finding)),
            carried=round(carried[keyword] / max(1, concluded[keyword]), 3),
            cleared=round(cleared[keyword] / max(1, judged[keyword]), 3),
        )
    return usages


def traits_of(finding: Finding) -> list[str]:
    """The attributes that tell who might have written it, and so in which words."""
    return list(filter(None, [" ".join(sorted(anatomy.site_key(finding.site))), finding.grade, *finding.descriptors]))


def count_traits(reports: Iterable[Sequence[Use]], usages: Mapping[str, Usage]) -> Traits:
    """Only those that enough patients have for a keyword's usage to hold them."""
    counts = defaultdict[str, Counter[str]](Counter)
    for uses in reports:
        held = (m.finding for use in uses for m in use.sentence.mentions if m.finding.holds)
        for keyword, trait in dict.fromkeys((f.keyword, trait) for f in held for trait in traits_of(f)):
            if keyword in usages and trait in usages[keyword].traits:
                counts[keyword][trait] += 1
    return {keyword: dict(own) for keyword, own in counts.items()}


def implied_words(mention: Mention, usage: Usage, lexicon: Lexicon) -> set[str]:
    """Those that add nothing to a mention's keyword."""
    own = (*anatomy.site_words(mention.finding.keyword), *lexicon.organs[mention.keyword], mention.wording.context)
    return {*usage.implied, *own}


def learn_places(archive: Sequence[Sequence[Use]]) -> dict[str, str]:
    """For a site of one word, the longer name that the archive prefers."""
    sites = count_patients(
        (use.report.patient, piece.value)
        for uses in archive
        for use in uses
        if not use.is_drafted
        for piece in use.sentence.pieces
        if piece.kind == Kind.SITE and use.sentence.tokens[piece.end - 1].word not in anatomy.ADJECTIVES
    )
    usual = {anatomy.site_key(site): site for site in reversed(sites)}
    return {min(key): site for key, site in usual.items() if len(key) == 1 and " " in site}


def learn_showing(archive: Sequence[Sequence[Use]], reader: Reader) -> str:
    roles, archive = reader.vocabulary.roles, [uses for uses in archive if uses and not uses[0].is_drafted]
    verbs = count_patients(
        (uses[0].report.patient, token.word)
        for uses in archive
        if any(roles[mention.keyword] in STUDY_ROLES for mention in uses[0].sentence.mentions)
        for token in uses[0].sentence.tokens
        if token.word in english.SHOWING
    )
    patients = {uses[0].report.patient for uses in archive}
    return next(iter(verbs)) if sum(verbs.values()) >= max(1, CAPTIONS * len(patients)) else ""


def _written(use: Use, mention: Mention) -> str:
    """As inside a sentence."""
    text = use.sentence.written(mention.piece)
    return text if text[1:2].isupper() or text[1:2].isdigit() else text.lower()


def _plain_uses(own: Sequence[tuple[Use, Mention]]) -> Iterator[tuple[Use, Mention, str]]:
    for use, mention in own:
        written = _written(use, mention)
        is_shouted = use.sentence.text.isupper()
        if not (mention.wording.narrower or is_shouted) and key_for(written) == key_for(mention.wording.phrase):
            yield use, mention, written


def _term(own: Sequence[tuple[Use, Mention]], keyword: Keyword) -> str:
    """The keyword's name where the archive uses it, in the archive's spelling; or else the noun that it does use."""
    forms = count_patients(
        (use.report.patient, written) for use, m, written in _plain_uses(own) if not m.wording.learned
    )
    nouns = [form for form in forms if not english.is_adjective(form) and english.COPULAS.isdisjoint(form.split())]
    name = natural_name(keyword.name)
    exact = [form for form in forms if form.lower().replace("-", " ") == name.lower().replace("-", " ")]
    singular = [form for form in nouns if not english.is_plural(form)]
    if keyword.role != Role.FINDING:
        return next(iter(exact), "")
    return next(iter(exact * (not english.is_adjective(name) or not nouns) + singular + nouns), "")


def _as_object(own: Sequence[tuple[Use, Mention]]) -> str:
    def objects() -> Iterator[tuple[str, str]]:
        for use, mention, written in _plain_uses(own):
            words = [token.word for token in use.sentence.tokens]
            first = min([mention.piece.start, *(p.start for p in mention.attributes if p.kind != Kind.SITE)])
            ends = not any(
                p.start == mention.piece.end and p.kind in (Kind.UNREAD, Kind.SITE, Kind.KEYWORD)
                for p in use.sentence.pieces
            )
            if first and ends and not (english.is_adjective(written) or english.is_plural(written)):
                if words[first - 1] in ("a", "an"):
                    yield use.report.patient, english.with_article(written)
                elif words[first - 1] in english.SHOWING_FORMS | {"is", "with"}:
                    yield use.report.patient, written

    return next(iter(count_patients(objects())), "")


def _organs(own: Sequence[tuple[Use, Mention]]) -> tuple[str, ...]:
    named = [organs for _, mention in own if (organs := anatomy.organs_of(mention.finding.site or ""))]
    counts = Counter(organ for organs in named for organ in organs)
    return tuple(sorted(organ for organ, count in counts.items() if count >= max(MIN_PATIENTS, SEATED * len(named))))


def _implied(own: Sequence[tuple[Use, Mention]]) -> tuple[str, ...]:
    """Site words, adverbs such as "diffusely", and words that the reader does not know."""
    holders, patients = Counter[str](), list[tuple[str, str]]()
    for use, mention in own:
        sentence = use.sentence
        phrase = next(phrase for phrase in sentence.phrases if mention.piece in phrase.pieces)
        words = {*anatomy.site_key(mention.finding.site), *(p.value for p in phrase.pieces if p.kind == Kind.UNREAD)}
        words |= {
            p.value for p in mention.attributes if p.kind == Kind.DESCRIPTOR and sentence.written(p).endswith("ly")
        }
        holders.update(words)
        patients += [(use.report.patient, word) for word in words if not english.is_placeholder(word)]
    shared = count_patients(patients, 2 * MIN_PATIENTS)
    return tuple(sorted(word for word in shared if holders[word] >= IMPLIED * len(own)))
