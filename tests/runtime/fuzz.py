"""Fuzzes the loader and the frame calls under sanitizers. Usage: fuzz.py [SECONDS [HARNESS...]]"""

import os
import subprocess
import sys

from benchmarks.native.toolchains import build_runtime
from tests.runtime.programs import SANITIZERS
from tests.runtime.tiny_models import fuzzing_environment, tiny_model

LONGEST_INPUT = {"fuzz_loader": 300_000, "fuzz_frames": 256}


def main(seconds="600", *harnesses):
    harnesses = harnesses or tuple(LONGEST_INPUT)
    build = build_runtime(
        "fuzz",
        "-DSCRALIGN_TESTS=ON",
        "-DCMAKE_C_COMPILER=clang",
        "-DCMAKE_CXX_COMPILER=clang++",
        f"-DCMAKE_CXX_FLAGS={SANITIZERS} -fsanitize=fuzzer-no-link",
        "-DCMAKE_CXX_FLAGS_RELEASE=-O1",
        targets=harnesses,
    )
    for harness in LONGEST_INPUT:
        (build / f"{harness}-corpus").mkdir(exist_ok=True)
    for feature in range(3):
        seed = tiny_model(feature, known_answer=feature == 1, version=1 + (feature != 2))
        (build / f"fuzz_loader-corpus/seed-{feature}").write_bytes(seed)
    for harness in harnesses:
        limits = [f"-max_total_time={seconds}", f"-max_len={LONGEST_INPUT[harness]}", "-timeout=60"]
        subprocess.run(
            [build / "tests" / harness, *limits, "-print_final_stats=1", f"{harness}-corpus"],
            cwd=build,
            env=os.environ | fuzzing_environment(build),
            check=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
