import signal
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.programs import absent

pytest_plugins = ["tests.support.server_fixtures", "tests.support.model_fixtures"]

# A shell starts background jobs with Ctrl-C ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The research data, which is not part of the repository."""
    folder = Path(__file__).parents[2] / "shared/data"
    if not folder.is_dir():
        absent(folder)
    return folder
