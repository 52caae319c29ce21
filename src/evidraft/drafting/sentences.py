"""The sentences that one case's keywords make in the archive's frames. None is checked yet."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evidraft.drafting.brief import Brief
from evidraft.drafting.frames import Frames
from evidraft.drafting.phrases import Phrase, Phraser, study_phrase
from evidraft.drafting.terms import Form, Term
from evidraft.reading import english
from evidraft.reading.vocabulary import STUDY_ROLES, Role, Vocabulary

PLAIN_LEADS = ("{study} image of the {region}", "{study} image")
PLAIN_STATEMENT = "there {be} {findings}."
PLAIN_NORMAL = "No abnormality is seen."
LEADING, FOLLOWING, LAST = -1.0, -0.5, 1.0  # places in a draft, beside the archive's own 0 to 1


@dataclass(frozen=True)
class Sentences:
    vocabulary: Vocabulary
    frames: Frames
    terms: Sequence[Term]
    brief: Brief

    def composed(self) -> Iterator[tuple[str, float]]:
        """Each sentence with its place."""
        findings, sites = self._present(Role.FINDING), self._present(Role.ANATOMY)
        # In a caption one sentence says what the picture is, what it shows and where. A qualified finding has its own.
        main = [k for k in findings if k not in self.brief.qualifiers] or findings[:1]
        leads = list(self._leads(with_adjectives=not sites))
        phraser = Phraser(self.terms, self.brief)
        for each in (phraser, replace(phraser, side_first=False)):
            for keyword in findings:
                texts = (
                    _statement(frame, each.findings([keyword])) for frame in (PLAIN_STATEMENT, *self.frames.statements)
                )
                yield from (
                    (text, self.terms[keyword].position) for text in texts if " " in text
                )  # not just "Opacity."
            if main and (sites or leads):
                shown = each.findings(main, sites)
                yield _statement(PLAIN_STATEMENT, shown), FOLLOWING
                yield from (
                    (f"{lead} {verb} {shown.text}.", LEADING)
                    for lead in leads
                    for verb in self.frames.verbs or ("shows",)
                )
        yield from ((f"{lead}.", LEADING) for lead in leads)
        if sites:
            for lead in leads or ["Image"]:
                links = ("at the level of", *(() if " of the " in lead else ("of", "in the region of")))
                yield from (
                    (f"{lead} {link} {phraser.sites(sites)}.", LEADING)
                    for link in links
                    if " with " not in lead or link != "of"
                )
        if self.brief.normal is not None:
            yield PLAIN_NORMAL, LAST

    def listed(self, keyword: int) -> tuple[str, float]:
        """The last resort, for an answer whose words would read as something else in a sentence."""
        names, sides = self.vocabulary.names, self.brief.sides
        owner = next((k for k, side in sides.items() if side == keyword), keyword)
        given = ", ".join([*self.brief.qualifiers.get(owner, ()), *([names[sides[owner]]] if owner in sides else [])])
        return english.capitalised(names[owner]) + (f" ({given})." if given else "."), self.terms[owner].position

    def _leads(self, with_adjectives: bool) -> Iterator[str]:
        """What the picture is."""
        study = [self.terms[k] for k in self._present(*STUDY_ROLES)]
        regions = [self.terms[k] for k in self._present(Role.REGION)]
        region = english.series([term.text for term in regions if term.form != Form.ADJECTIVE])
        if with_adjectives and not region:  # "musculoskeletal MR image"; a noun or a site would say more
            study += [replace(term, rank=STUDY_ROLES.index(Role.MODALITY) - 0.01) for term in regions[:1]]
        if self.brief.pictured_side is not None:
            region = f"{self.terms[self.brief.pictured_side].text} side" + (f" of the {region}" if region else "")
        if not study:
            yield from [f"Image of the {region}"] if region else []
            return
        trailing = [term for term in study if term.after_with]  # "CT of the chest with intravenous contrast"
        arrangements = [(study, "")]
        if trailing and len(trailing) < len(study):
            ending = " with " + english.series([term.after_with for term in trailing])
            arrangements.append(([term for term in study if not term.after_with], ending))
        for terms, ending in arrangements:
            names_picture = any(term.form != Form.ADJECTIVE for term in terms)  # "CT" can stand alone; "axial" cannot
            for frame in dict.fromkeys([*self.frames.leads, *PLAIN_LEADS]):
                before_noun = not english.PICTURES.isdisjoint(frame.split()[1:2])
                if ("{region}" in frame) == bool(region) and (before_noun or names_picture):
                    yield english.capitalised(
                        frame.format(study=study_phrase(terms, before_noun), region=region) + ending
                    )

    def _present(self, *roles: Role) -> list[int]:
        return [keyword for keyword in self.brief.present if self.vocabulary.roles[keyword] in roles]


def _statement(frame: str, phrase: Phrase) -> str:
    text = (
        re.sub(r"^an? (?!few)", "", phrase.text) if frame == "{findings}." else phrase.text
    )  # a fragment has no article
    return english.capitalised(frame.format(findings=text, be="are" if phrase.plural else "is"))
