"""The words for a finding's side, grade, change and descriptors, and the words that claim nothing."""

from evidraft.findings import Laterality
from evidraft.reading.language import english
from evidraft.reading.language.english import phrases, word_set

SIDES = {
    phrase: side
    for side, table in {
        Laterality.LEFT: "left sided|side|_, leftward",
        Laterality.RIGHT: "right sided|side|_, rightward",
        Laterality.BILATERAL: "bilateral, bilaterally, both sides, either|each side",
    }.items()
    for phrase in phrases(table)
}

# Each grade that has an adverb.
ADVERBS = {
    **{"minimal": "minimally", "mild": "mildly", "moderate": "moderately", "marked": "markedly"},
    **{"severe": "severely", "borderline": "borderline", "mild to moderate": "mildly to moderately"},
}
GRADES = {
    **{phrase: " ".join(phrase) for phrase in phrases("trace, tiny, small, large, massive, extensive, advanced")},
    **{phrase: " ".join(phrase) for phrase in phrases("very small|large, small to moderate, moderate to large|severe")},
    **{tuple(form.split()): grade for grade, adverb in ADVERBS.items() for form in (grade, adverb)},
    **dict.fromkeys(phrases("slight, slightly"), "mild"),
    **dict.fromkeys(phrases("moderate|medium sized|size"), "moderate"),
}
# Two grades disagree where they have no step in common.
GRADE_STEPS = {
    **dict.fromkeys(("trace", "tiny", "minimal", "borderline", "mild", "small", "very small"), frozenset({1})),
    **dict.fromkeys(("mild to moderate", "small to moderate"), frozenset({1, 2})),
    "moderate": frozenset({2}),
    **dict.fromkeys(("moderate to large", "moderate to severe"), frozenset({2, 3})),
    **dict.fromkeys(("large", "very large", "massive", "extensive", "advanced", "marked", "severe"), frozenset({3})),
}

# These can stand before the noun.
CHANGE_ADJECTIVES = word_set(
    "new stable unchanged persistent improved improving worsened worsening resolving enlarging recurrent residual"
)
CHANGES = frozenset(
    phrases(
        f"""{"|".join(sorted(CHANGE_ADJECTIVES))}, similar, worse, larger, smaller, grown, persists, progressed,
        no|without significant|appreciable|_ interval|_ change|improvement|increase|decrease,
        no|without significant|appreciable|_ interval|_ worsening|progression|growth,
        not significantly|_ changed|improved|resolved|increased|decreased|cleared|grown|enlarging,
        partially|partly|nearly|almost|largely|mostly|incompletely resolved|cleared,
        partial|incomplete|near complete|_ resolution|clearing, increased|decreased|increasing|decreasing in size,
        interval increase|decrease|improvement|worsening|development|progression, has|have increased|decreased"""
    )
)

COUNTS = word_set("multiple several few numerous innumerable scattered two three four five")  # they want a plural
# These can stand before the noun, in this order.
ADJECTIVES = tuple(
    map(
        " ".join,
        phrases(
            f"""{"|".join(sorted(COUNTS))}, single, solitary, acute, subacute, chronic, old, remote, healed, healing,
            age indeterminate, subtle, faint, vague, prominent, increased, decreased, multilevel, multifocal,
            multilobar, diffuse, focal, generalized, widespread, symmetric, asymmetric, well|ill|poorly defined,
            well|_ circumscribed, round, rounded, oval, ovoid, lobulated, spiculated, irregular, smooth, patchy,
            streaky, linear, bandlike, platelike, discoid, hazy, coarse, fine, punctate, reticular, reticulonodular,
            nodular, confluent, dense, solid, part solid, subsolid, ground glass, cavitary, necrotic, simple, complex,
            septated, loculated, layering, homogeneous, heterogeneous, calcified, non calcified, displaced,
            non displaced, comminuted, angulated, impacted, oblique, spiral, transverse, compression, tension,
            obstructing, non obstructing, non enhancing, enhancing, anechoic, hypoechoic, isoechoic, hyperechoic,
            echogenic, hypodense, isodense, hyperdense, hypointense, isointense, hyperintense, lytic, sclerotic, mobile,
            immobile, benign, suspicious, subcentimeter, segmental, subsegmental, lobar, interstitial, alveolar,
            airspace, bronchovascular, dependent"""
        ),
    )
)
_FLOW = "no|without definite|obvious|_ internal|_ flow|vascularity"
DESCRIPTORS: dict[tuple[str, ...], str] = {
    **{tuple(name.split()): name for name in ADJECTIVES},
    **{(f"{name}ly",): name for name in ("diffuse", "focal", "chronic", "irregular", "heterogeneous")},
    **{
        phrase: name
        for name, table in {
            "shadowing": "posterior|_ acoustic|_ shadowing, posterior|acoustic shadow",
            "no shadowing": "no|without definite|obvious|_ posterior|_ acoustic|_ shadowing, non shadowing",
            "posterior enhancement": "posterior wall|acoustic|_ enhancement, through transmission",
            "no flow": f"{_FLOW}, avascular",
            "internal flow": "internal flow|vascularity",
            "peripheral flow": "peripheral flow|vascularity",
            "left greater than right": "left greater|larger|worse|more than right, left > right",
            "right greater than left": "right greater|larger|worse|more than left, right > left",
        }.items()
        for phrase in phrases(table)
    },
}
DETAILS = frozenset({phrase[0] for phrase in (*SIDES, *GRADES)} | COUNTS | CHANGE_ADJECTIVES)  # they open a noun phrase
LASTING = word_set("old healed healing remote chronic calcified benign")
BOTH_SIDES = frozenset({"left greater than right", "right greater than left"})
# Of an organ, and not of a finding, these say that it is normal.
REGULAR = word_set("smooth homogeneous symmetric")
OPPOSITES = frozenset(
    frozenset(pair.split("/"))
    for pair in (
        *("mobile/immobile", "shadowing/no shadowing", "internal flow/no flow", "well defined/ill defined"),
        *("displaced/non displaced", "calcified/non calcified", "obstructing/non obstructing", "single/multiple"),
        *("solitary/multiple", "acute/old", "acute/healed", "hypoechoic/hyperechoic", "hypodense/hyperdense"),
        *("hypointense/hyperintense", "left greater than right/right greater than left"),
    )
)

# How a report presents, measures and qualifies what it says. Alone they claim nothing.
FILLERS = frozenset(
    phrases(
        f"""{"|".join(sorted(english.ARTICLES | english.SEEN | english.PICTURES | english.PRONOUNS))},
        particularly|predominantly|mostly|primarily|mainly|especially|be|been|being|do|does|did|can|will|would|should|must|i|we|see|identify|note|made|as|by|also|any|some|now|yes,
        positive|those|than|so|well|both|all|most|more|less|very|somewhat|relatively|overall|still|s|only,
        evidence|sign|signs|finding|findings|appearance|appearing|area|areas|region|regions|level|aspect|amount|degree,
        definite|obvious|gross|grossly|significant|typical|radiographic|sonographic|imaged|essentially|otherwise,
        definitely|clearly|completely|entirely|currently|associated|underlying|overlying|projecting|located|noted,
        size|sized|shape|contour|contours|caliber|configuration|silhouette|silhouettes|structure|structures|limits,
        measuring|measure|measured|approximately|up|diameter|dimension|length|width|largest|greatest|maximum|one,
        color|doppler, with|on changes|change in|of position, with position change, on repositioning"""
    )
)
VERBS = (
    english.COPULAS
    | english.SHOWING_FORMS
    | word_set("has have had measures contains produces produce detects showed demonstrated revealed seems")
) - english.SEEN
