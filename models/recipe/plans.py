"""The bundled model's scheme and settings, and those of the first model that labels for it."""

from typing import Any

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

# An eye's height over its width. It is nearly level from 0.2 up, where people's open eyes differ.
_EYE_CURVE = [(0.06, 0), (0.145, 0.3), (0.2, 0.85), (0.26, 1), (0.45, 1.2)]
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


def _deep(probes: list[int], group_width: int, global_width: int, **view: int) -> Stage:
    widths = {"group_width": group_width, "global_width": global_width, "shortcut": False}
    return Stage.model_validate({"probes": probes} | widths | view)


# Canvases of 48, 64 and 96 pixels. The last two stages share one, since on ARM a canvas pixel
# costs as much as a hundred weights.
_STAGES = [
    _deep([22, 4], 16, 192, box_pixels=26),
    _deep([26, 8], 12, 160, box_pixels=44),
    _deep([26, 14], 10, 144, box_pixels=78),
    Stage(probes=[56], global_width=96),
]
# A mask leaves only the upper half of a face.
_TIERS = [
    Tier(probes=4, lift=0.1, local_width=16, global_width=48, false_alarms=26, effort=0.6),
    Tier(probes=9, lift=0.05, local_width=16, global_width=80, false_alarms=6, effort=0.6),
    Tier(probes=13, lift=0.05, local_width=32, global_width=128, false_alarms=1.5, effort=1.2),
]
_SHARED: dict[str, Any] = {"warping": 0, "handover": 0.34, "weight_bits": 4, "licence": LICENCE}
_SHARED |= {"tiers": _TIERS, "detector_roll": 50}


def first_recipe(neutral: Floats) -> Recipe:
    settings = _SHARED | {"stages": _STAGES, "samples": 100_000, "detector_threshold": 4}
    return Recipe(settings=settings, scheme=_scheme(neutral))


def final_recipe(neutral: Floats) -> Recipe:
    efforts = zip(_STAGES, (0.7, 0.8, 1, 1.2), strict=True)
    stages = [stage.model_copy(update={"effort": effort}) for stage, effort in efforts]
    settings = _SHARED | {"stages": stages, "samples": 450_000, "detector_threshold": 5}
    return Recipe(settings=settings, scheme=_scheme(neutral))
