"""MediaPipe's short-range face detector: the network alone, with no resizing or decoding."""

from importlib.metadata import distribution

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from benchmarks.timing import Call

_NETWORK = "mediapipe/modules/face_detection/face_detection_short_range.tflite"


def bind_blazeface() -> Call:
    interpreter = Interpreter(str(distribution("mediapipe").locate_file(_NETWORK)), num_threads=1)
    interpreter.allocate_tensors()
    (image,) = interpreter.get_input_details()
    interpreter.set_tensor(
        image["index"], np.random.default_rng(0).random(image["shape"], np.float32)
    )
    invoke: Call = interpreter.invoke
    return invoke
