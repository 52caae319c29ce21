"""Plain notes, for whatever the archive has no sentence for: "Liver cyst: right lobe, 2.2 cm, well defined." """

from collections.abc import Sequence
from dataclasses import replace

from evidraft.drafting.brief import Brief
from evidraft.drafting.phrasebook.habits import Habits
from evidraft.drafting.phrasebook.slots import hyphenated
from evidraft.findings import Finding, Laterality, Status
from evidraft.reading.language import attributes, english
from evidraft.reading.vocabulary import STUDY_ROLES, Role


def as_sentence(words: str) -> str:
    return english.capitalised(" ".join(words.split()).rstrip(" .") + ".")


def apart_from_change(finding: Finding) -> tuple[Finding, str]:
    """A comparison that is no adjective gets a sentence of its own, to follow the finding's."""
    if finding.holds and finding.change and finding.change not in attributes.CHANGE_ADJECTIVES:
        return replace(finding, change=None), f" {as_sentence(finding.change)}"
    return finding, ""


def note(finding: Finding, habits: Habits) -> str:
    keyword = habits.vocabulary.index(finding.keyword)
    finding, sequel = apart_from_change(finding)
    # The reviewer's own name for it, such as "pacemaker", is the better one.
    wordings = {name: habits.reader.lexicon.get(name) for name in finding.descriptors}
    own = next(
        (name for name, wording in wordings.items() if wording and wording.keyword == keyword and wording.narrower),
        None,
    )
    finding = replace(finding, descriptors=tuple(name for name in finding.descriptors if name != own))
    term, said = own or habits.term(keyword), finding.qualifiers
    if finding.status == Status.ABSENT:
        if not (finding.change or finding.site or finding.remark or english.is_adjective(term)):
            return as_sentence(
                " ".join(["no", *filter(None, [finding.grade, *finding.descriptors, finding.side]), term])
            )
        said = (finding.change or "none", *replace(finding, change=None).qualifiers)
    elif finding.remark and said[0] == finding.remark and finding.remark.split()[0].lower() in ("no", "not", "without"):
        said = ("present", *said)
    elif english.is_adjective(term) and habits.vocabulary.roles[keyword] == Role.FINDING:
        term += " changes" if term.endswith(("ive", "tic")) else " appearance"
    listed = ", ".join(hyphenated(own) if own.startswith("non ") else own for own in said)
    return as_sentence(f"{term}: {listed}" if said else term) + sequel


def caption(brief: Brief, habits: Habits, findings: Sequence[Finding] = ()) -> str:
    """What the picture is and, in the archive's own frame, the bare findings that it shows."""
    roles = habits.vocabulary.roles
    study = [habits.term(k) for role in STUDY_ROLES for k in brief.present if roles[k] == role]
    regions = [habits.term(k) for k in brief.present if roles[k] == Role.REGION]
    regions = [region for region in regions if not english.is_adjective(region) and region != "musculoskeletal"]
    if not (study or regions):
        return ""
    is_named = any(roles[k] == Role.MODALITY for k in brief.present) or study[-1:] == ["angiography"]
    text = " ".join(study if is_named else [*study, "image"]) + f" of the {english.series(regions)}" * bool(regions)
    objects = [habits.usage(habits.vocabulary.index(finding.keyword)).as_object for finding in findings]
    return as_sentence(f"{text} {habits.book.showing} {english.series(objects)}" if objects else text)


def captioned(brief: Brief, habits: Habits) -> list[Finding]:
    """The findings that a caption's first sentence can take."""
    if not (habits.book.showing and caption(brief, habits)):
        return []
    bare = {habits.vocabulary.index(f.keyword): f for f in brief.findings if f.holds and not f.qualifiers}
    objects = {keyword: habits.usage(keyword).as_object for keyword in bare}
    return [
        bare[keyword]
        for keyword, own in objects.items()
        if own and habits.may_write(keyword, own) and not habits.vocabulary.keywords[keyword].former
    ]


def shown(brief: Brief, habits: Habits) -> str:
    """The confirmed sites. Nobody said which finding is in which, so they stand apart."""
    parts = []
    for site in brief.shown:
        keyword = habits.vocabulary.index(site.keyword)
        term = habits.term(keyword) + " side" * (habits.vocabulary.roles[keyword] == Role.SIDE)
        if site.side == Laterality.BILATERAL:
            parts.append(", ".join([f"{term} bilaterally", *replace(site, side=None).qualifiers]))
        else:
            parts.append(", ".join([f"{site.side or ''} {term}".strip(), *replace(site, side=None).qualifiers]))
    separator = "; " if any("," in part for part in parts) else ", "
    return as_sentence(f"shown: {separator.join(parts)}") if parts else ""
