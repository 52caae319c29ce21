"""A few facts about findings that hold in any archive. All others are learned from the user's own."""

from evidraft.reading.language.english import phrases, word_set

# Names for one and the same thing. The first is the one to write where a keyword is an index heading.
EQUIVALENTS = tuple(
    tuple(group.split("; "))
    for group in (
        "cardiomegaly; enlarged heart; heart size is enlarged; enlarged cardiac silhouette",
        "hepatomegaly; enlarged liver",
        "splenomegaly; enlarged spleen",
        "lymphadenopathy; adenopathy; enlarged lymph nodes",
        "scarring; cicatrix",
        "calcification; calcinosis",
        "hyperinflation; hyperdistention; hyperexpansion",
        "low lung volumes; hypoinflation",
        "gallstone; cholelithiasis; gallbladder stone; gallbladder calculus",
        "kidney stone; nephrolithiasis; renal calculus",
        "hepatic steatosis; fatty liver",
        "hiatal hernia; hiatus hernia",
        "airspace disease; air space disease",
        "pneumoperitoneum; free intraperitoneal air",
        "pulmonary embolism; pulmonary embolus",
        "chronic obstructive pulmonary disease; chronic obstructive lung disease",
        "pulmonary congestion; pulmonary vascular congestion; vascular congestion",
    )
)

# Pairs of words that hold a finding's name, and mean something else.
NAMESAKES = frozenset(
    phrases(
        """mass effect|effects, body|bone|muscle mass, tumor marker|markers|board, fracture risk,
        stone|embolism|dissection|stroke|mass protocol"""
    )
)

_SEATS = {
    "lung": """atelectasis consolidation pneumonia infiltrate emphysema bronchiectasis hyperinflation hypoinflation
        hyperdistention bulla markings""",
    "pleura": "pneumothorax hydropneumothorax hemothorax hemopneumothorax empyema",
    "heart": "cardiomegaly",
    "mediastinum": "pneumomediastinum",
    "bone": """fracture dislocation scoliosis kyphosis spondylosis osteophyte degenerative arthritis osteoarthritis
        osteopenia osteoporosis spondylolisthesis""",
    "liver": "hepatomegaly cirrhosis steatosis",
    "gallbladder": "gallstone cholelithiasis cholecystitis cholecystectomy",
    "spleen": "splenomegaly splenectomy",
    "pancreas": "pancreatitis",
    "kidney": "hydronephrosis nephrolithiasis nephrectomy",
    "bowel": "appendicitis diverticulitis diverticulosis appendectomy",
    "peritoneum": "pneumoperitoneum ascites",
    "uterus": "fibroid hysterectomy",
    "thyroid": "goiter thyroidectomy",
    "brain": "hydrocephalus",
}
# The organ that a finding is in, where its name does not say.
SEATS = {word: organ for organ, words in _SEATS.items() for word in words.split()}

# What "the lungs are clear" denies, and "no airspace disease" may.
SHADOWS = word_set("opacity consolidation infiltrate pneumonia airspace mass edema")
# They lead a report and its impression, however an archive treats them.
URGENT = word_set(
    """pneumothorax hydropneumothorax hemothorax hemopneumothorax pneumoperitoneum pneumomediastinum hemorrhage
    hematoma embolism dissection aneurysm rupture perforation obstruction torsion abscess infarct infarction
    thrombosis mass tumor carcinoma malignancy metastasis appendicitis"""
)


# Lungs that have these may still be clear.
OF_THE_WHOLE_LUNG = word_set("hyperinflation hypoinflation hyperdistention emphysema obstructive volume")
# A respect in which an organ is called normal, and the findings in which it is not.
DEPARTURES = {
    "inflated inflation expanded expansion aerated volume volumes": """hypoinflation hyperinflation hyperdistention
        hyperexpansion volume collapse""",
    "size caliber": "enlargement enlarged dilated dilatation dilation ectasia aneurysm atrophy stenosis",
    "alignment aligned": "scoliosis kyphosis spondylolisthesis dislocation subluxation",
    "midline position": "deviation deviated shift elevated",
    "sharp": "blunted",
    "intact": "deformity",
    "height heights": "compression wedge",
    "patent": "occlusion thrombosis thrombus obstruction",
}
OF_THE_SPINE = word_set("spondylosis scoliosis kyphosis")  # "thoracic" before them is the thoracic spine


NOTABLE = word_set("fracture dislocation nodule lesion effusion")  # an impression has them, unless they are old
