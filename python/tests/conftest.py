import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "packages/starter/assets/sample.flac"


def dyad(*args):
    subprocess.run(["node", ROOT / "packages/cli/bin/dyad.js", *args], check=True)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """The starter's own output, which is enough to pass files back and forth."""
    folder = tmp_path_factory.mktemp("dyad") / "corpus"
    for seed in "12":
        dyad("animate", SAMPLE, "-o", folder / seed, "--seed", seed)
    return folder
