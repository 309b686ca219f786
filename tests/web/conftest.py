from functools import partial

import pytest

from benchmarks.browser.engines import PROGRAMS, Engine
from scralign._aligner import BUNDLED_MODEL
from tests.sdk.conftest import model
from tests.sdk.relay import Answer, Relay
from tests.support.programs import needs

__all__ = ["model"]

OPEN_TO_ALL = (
    ("Access-Control-Allow-Origin", "*"),
    ("Access-Control-Allow-Headers", "Authorization, Content-Type, Scralign-Sent-At"),
)


def start_engine(name, **options):
    needs(PROGRAMS[name])
    if name == "webkit":
        needs("xvfb-run")
    engine = Engine(name, **options)
    engine.files["face68.scrm"] = BUNDLED_MODEL.read_bytes()
    return engine


@pytest.fixture(scope="module", params=PROGRAMS)
def engine(request):
    with start_engine(request.param) as engine:
        yield engine


@pytest.fixture
def js(engine, request):
    """Calls a function of the script that has the test file's name."""
    return partial(engine.call, f"tests/web/{request.path.stem.removeprefix('test_')}.js")


class OpenRelay(Relay):
    """Lets a page read even its made-up answers, which would otherwise all look like outages."""

    def answer(self, request):
        request.headers.pop("Origin", None)
        answer = Answer(204) if request.method == "OPTIONS" else super().answer(request)
        return answer and Answer(
            answer.status, answer.body, (*answer.headers, *OPEN_TO_ALL), answer.cut_at
        )


@pytest.fixture
def relay(server, tmp_path):
    relay = OpenRelay(server, tmp_path / "device")
    yield relay
    relay.close()
