"""Sites: their words, and the organ that each belongs to."""

import re
from functools import lru_cache

from evidraft.reading.language.english import singular, word_set

# An organ's words. "noun/adjective" gives both forms, and "/adjective" has no noun.
_ORGANS = {
    "lung": """lung/pulmonary lingula/lingular midlung hilum/hilar /perihilar /infrahilar /suprahilar /retrocardiac
        bronchus/bronchial fissure /subpleural""",
    "pleura": "pleura/pleural /costophrenic /cardiophrenic",
    "heart": "heart/cardiac atrium/atrial /cardiomediastinal /cardio /mitral /tricuspid /coronary",
    "pericardium": "pericardium/pericardial",
    "mediastinum": "mediastinum/mediastinal trachea/tracheal /paratracheal /subcarinal carina esophagus/esophageal",
    "aorta": "aorta/aortic",
    "vessel": "vessel/vascular vasculature vascularity artery/arterial vein/venous /carotid /jugular /subclavian",
    "diaphragm": "diaphragm/diaphragmatic hemidiaphragm /subdiaphragmatic hiatus/hiatal",
    "bone": """bone/bony /osseous skeleton/skeletal rib spine/spinal vertebra/vertebral disc endplate sternum/sternal
        clavicle/clavicular scapula/scapular shoulder humerus/humeral elbow radius ulna/ulnar wrist scaphoid hand finger
        thumb /metacarpal phalanx sacrum/sacral hip acetabulum/acetabular femur/femoral knee patella/patellar
        tibia/tibial fibula/fibular ankle malleolus calcaneus talus foot toe /metatarsal skull calvarium/calvarial
        mandible/mandibular maxilla/maxillary joint /acromioclavicular /glenohumeral""",
    "soft tissue": "tissue muscle tendon ligament meniscus/meniscal skin /subcutaneous axilla/axillary",
    "breast": "breast nipple /retroareolar",
    "liver": "liver/hepatic /portal /caudate",
    "gallbladder": "gallbladder /pericholecystic",
    "bile duct": "bile/biliary /intrahepatic /extrahepatic",
    "pancreas": "pancreas/pancreatic",
    "spleen": "spleen/splenic",
    "kidney": "kidney/renal ureter/ureteral calyx /perinephric",
    "adrenal": "adrenal",
    "bladder": "bladder urethra",
    "bowel": """bowel intestine/intestinal stomach/gastric duodenum/duodenal jejunum ileum/ileal cecum/cecal appendix
        colon/colonic sigmoid rectum/rectal""",
    "peritoneum": "peritoneum/peritoneal mesentery/mesenteric omentum retroperitoneum/retroperitoneal",
    "uterus": "uterus/uterine endometrium/endometrial myometrium cervix",
    "ovary": "ovary/ovarian adnexa/adnexal",
    "prostate": "prostate/prostatic",
    "testis": "testis/testicular testicle epididymis scrotum/scrotal",
    "thyroid": "thyroid isthmus",
    "brain": """brain cerebrum/cerebral cerebellum/cerebellar brainstem pons/pontine midbrain thalamus/thalamic ganglia
        matter /frontal /parietal /temporal /occipital /periventricular /intracranial /subdural /subarachnoid""",
    "cord": "cord conus",
    "sinus": "sinus /paranasal mastoid",
    "eye": "eye/ocular orbit/orbital globe retina/retinal macula/macular fovea/foveal /optic vitreous lens cornea",
    "lymph node": "/lymph node/nodal",
    # Regions, and parts that many organs have.
    "": """chest thorax hemithorax abdomen/abdominal pelvis/pelvic neck head body tail lobe base/basilar /basal
        apex/apical pole wall segment zone field quadrant angle space lumen fundus duct capsule parenchyma/parenchymal
        echotexture cortex/cortical valve arch root horn shaft ventricle/ventricular sulcus junction fossa canal gland
        hemisphere surface edge margin outline bed midportion arm leg thigh""",
}
_ENTRIES = [(*entry.partition("/")[::2], organ) for organ, table in _ORGANS.items() for entry in table.split()]

ORGAN_OF_WORD = {word: organ for *words, organ in _ENTRIES for word in words if word}
NOUN_OF = {adjective: noun for noun, adjective, _ in _ENTRIES if noun and adjective} | {
    "basal": "base",
    "osseous": "bone",
}
ADJECTIVE_OF = {noun: adjective for noun, adjective, _ in _ENTRIES if noun and adjective}
ADJECTIVES = frozenset(adjective for _, adjective, _ in _ENTRIES if adjective)
POSITIONS = word_set(
    """upper lower middle mid anterior posterior lateral medial superior inferior proximal distal central peripheral
    inner outer main common ascending descending cervical thoracic lumbar thoracolumbar midthoracic soft white blood
    first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"""
)
PAIRED = word_set("lung base apex hilum kidney hemidiaphragm shoulder hip knee breast ovary")  # a plural means both
BOTH = {"bibasilar": "base", "bibasal": "base", "biapical": "apex"}

# Reports treat the organs of each together.
SYSTEMS = tuple(
    frozenset(own.split("/"))
    for own in (
        "lung/pleura/diaphragm",
        "heart/pericardium/mediastinum/aorta/vessel",
        "bone/soft tissue",
        "liver/gallbladder/bile duct",
    )
)

_LEVEL = re.compile(r"[ctls]\d{1,2}|\d{1,2}(st|nd|rd|th)")
_OF_THE_LUNG = re.compile(r"\b((upper|middle|lower|mid) (lobe|zone)|base|apex)\b")
_NEIGHBOURS = {frozenset(pair) for pair in [("lung", "pleura"), ("liver", "bile duct"), ("gallbladder", "bile duct")]}


def is_position(word: str) -> bool:
    """A word that narrows a site down: "upper", "T12", "7th"."""
    return word in POSITIONS or bool(_LEVEL.fullmatch(word))


@lru_cache(maxsize=10_000)
def site_words(site: str) -> tuple[str, ...]:
    """In the form in which sites are compared: "lung bases" is lung, base; "basilar" is base."""
    words = (singular(word) for word in re.findall(r"\w+", site.casefold()) if word not in ("of", "the"))
    return tuple(NOUN_OF.get(word, word) for word in words)


@lru_cache(maxsize=10_000)
def organs_of(site: str) -> frozenset[str]:
    words = site_words(site)
    named = {ORGAN_OF_WORD.get(word, "") for word in words} - {""}
    if "vessel" in named and "lung" in named:  # the pulmonary vessels are not the lungs
        named.remove("lung")
    if "hilum" in words and named & {"spleen", "kidney", "liver"}:
        named.discard("lung")
    if "cardiomediastinal" in words:
        named.add("mediastinum")
    return frozenset(named or (["lung"] if _OF_THE_LUNG.search(" ".join(words)) else []))


def site_key(site: str | None) -> frozenset[str]:
    """What two names of one site have in common. "Lung base" says no more than "base"."""
    words = site_words(site or "")
    rest = [word for word in words if word != "lung"]
    return frozenset(rest if rest and organs_of(" ".join(rest)) == {"lung"} else words)


def are_near(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether something in one of these organs could be placed by naming one of those. Unknown ones could be any."""
    return not (one and other) or any(a == b or {a, b} in _NEIGHBOURS for a in one for b in other)
