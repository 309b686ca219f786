"""The bundled model's scheme and settings, and those of the first model that labels for it."""

from scralign_service.learning import Recipe
from scralign_service.learning.arrays import Floats
from scralign_service.learning.face_scheme import FACE_68
from scralign_service.learning.scheme import Measure, Scheme
from scralign_service.learning.settings import StageSettings as Stage
from scralign_service.learning.settings import TierSettings as Tier

LICENCE = (
    "MIT, with this attribution: trained on model-labelled photos from FairFace (Kärkkäinen and"
    " Joo, CC BY 4.0), the Face Research Lab London Set (DeBruine and Jones, CC BY 4.0),"
    " Pointing'04 (Gourier, Hall and Crowley, \"Estimating Face Orientation from Robust Detection"
    ' of Salient Facial Features", 2004), the Grocery Store Dataset (Klasson, Zhang and'
    " Kjellström, MIT) and the Clothing Dataset (Grigorev, CC0), all changed for training. The"
    " labels come from MediaPipe Face Mesh (Google, Apache-2.0)."
)

# An eye's height over its width. It is nearly level from 0.19 up, where people's open eyes differ.
_EYE_CURVE = [(0.06, 0), (0.13, 0.3), (0.19, 0.85), (0.26, 1), (0.45, 1.2)]
# The lips' gap over the distance between the eyes' outer corners.
_MOUTH_CURVE = [(0.02, 0), (0.5, 1), (0.74, 1.5)]
MEASURES = {
    "left_eye_open": Measure(gaps=[(43, 47), (44, 46)], over=(42, 45), curve=_EYE_CURVE),
    "right_eye_open": Measure(gaps=[(37, 41), (38, 40)], over=(36, 39), curve=_EYE_CURVE),
    "mouth_open": Measure(gaps=[(62, 66), (61, 67), (63, 65)], over=(36, 45), curve=_MOUTH_CURVE),
}


def _scheme(neutral: Floats) -> Scheme:
    shape = [tuple(point) for point in neutral.round(4).tolist()]
    return FACE_68.model_copy(update={"measures": MEASURES, "neutral_shape": shape})


# A profile is a third taller on its canvas than a frontal face, hence the wide margins.
_COARSE = [
    Stage(
        box_pixels=26, margin=9, probes=[22, 4], group_width=16, global_width=192, shortcut=False
    ),
    Stage(
        box_pixels=44, margin=9, probes=[28, 8], group_width=12, global_width=176, shortcut=False
    ),
    Stage(
        box_pixels=55, margin=12, probes=[36, 8], group_width=10, global_width=144, shortcut=False
    ),
]
_FINE = Stage(box_pixels=94, margin=15, probes=[52], global_width=96)
_SHARED = {"warping": 0, "handover": 0.34, "licence": LICENCE}


def first_recipe(neutral: Floats) -> Recipe:
    stages = [*_COARSE, Stage(box_pixels=70, margin=12, probes=[48], global_width=80)]
    settings = _SHARED | {"stages": stages, "samples": 160_000, "detector": False}
    return Recipe(settings=settings, scheme=_scheme(neutral))


def final_recipe(neutral: Floats) -> Recipe:
    tiers = [
        Tier(probes=1, local_width=64, false_alarms=44, effort=0.7),
        Tier(probes=4, global_width=64, false_alarms=8, effort=0.7),
        Tier(probes=13, local_width=48, global_width=128, false_alarms=1, effort=1.4),
    ]
    efforts = zip(_COARSE, (0.6, 0.7, 0.8), strict=True)
    coarse = [stage.model_copy(update={"effort": effort}) for stage, effort in efforts]
    settings = _SHARED | {"stages": [*coarse, _FINE], "samples": 420_000, "tiers": tiers}
    settings |= {"detector_roll": 50, "detector_threshold": 5}
    return Recipe(settings=settings, scheme=_scheme(neutral))
