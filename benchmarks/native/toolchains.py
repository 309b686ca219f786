"""Builds the runtime for this machine or for ARM, and runs ARM programs under QEMU."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
RUNTIME = ROOT / "device_runtime"


def run(*command: object, **options: Any) -> str:
    """The command's output; or, if it fails, an error that holds all that it said."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if result.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return str(result.stdout)


def build_runtime(
    name: str, *cmake_options: str, targets: tuple[str, ...] = ("all",), source: Path = RUNTIME
) -> Path:
    folder = ROOT / "build" / name
    run("cmake", "-GNinja", "-S", source, "-B", folder, *cmake_options)
    run("cmake", "--build", folder, "--target", *targets)
    return folder


def link_program(compiler: str, source: str, runtime_build: Path, *options: object) -> Path:
    """One of this folder's programs, built with the static library."""
    program = runtime_build / Path(source).stem
    flags = ("-std=c++17", "-O3", "-DNDEBUG", f"-I{RUNTIME}/include", f"-I{RUNTIME}/src")
    inputs = (Path(__file__).with_name(source), runtime_build / "libscralign.a")
    run(compiler, *flags, *options, *inputs, "-o", program)
    return program


@dataclass(frozen=True)
class Processor:
    name: str
    triple: str

    def tool(self, name: str) -> str:
        return f"{self.triple}-{name}"

    @property
    def cmake_option(self) -> str:
        return f"-DCMAKE_TOOLCHAIN_FILE={RUNTIME}/cmake/{self.triple}.cmake"

    @property
    def emulator(self) -> list[str]:
        return [f"qemu-{self.triple.split('-')[0]}", "-cpu", self.name, "-L", f"/usr/{self.triple}"]


CORTEX_A7 = Processor("cortex-a7", "arm-linux-gnueabihf")
CORTEX_A53 = Processor("cortex-a53", "aarch64-linux-gnu")
CORTEX_A76 = Processor("cortex-a76", "aarch64-linux-gnu")
