"""What a page downloads of the JavaScript package."""

import gzip

from benchmarks.native.toolchains import RUNTIME

WEB = RUNTIME / "web"
MODULES = ("scralign.wasm", "scralign-relaxed.wasm")
MAX_KILOBYTES = 150


def compressed_kilobytes(module: str) -> float:
    """Every script, unminified, and one of the modules: each file with gzip on its own."""
    files = (*WEB.rglob("*.js"), WEB / module)
    return sum(len(gzip.compress(file.read_bytes())) for file in files) / 1000
