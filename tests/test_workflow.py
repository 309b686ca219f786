import subprocess
from pathlib import Path

from tests.support.programs import needs


def test_actionlint_accepts_the_workflow():
    needs("shellcheck")  # without it, actionlint silently skips the scripts
    workflow = Path(__file__).parents[1] / ".github/workflows/ci.yml"
    subprocess.run([needs("actionlint"), workflow], check=True)
