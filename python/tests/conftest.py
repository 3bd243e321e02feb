import json
import shutil
import subprocess
from pathlib import Path

import pytest
import torch

from dyad_twin import train_codec, train_flow
from dyad_twin.train import main

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "packages/starter/assets/sample.flac"

torch.set_num_threads(1)  # the models are too small to gain from more
# Or they take longer than a tiny run's steps.
train_flow.STATISTICS_FRAMES, train_codec.STATISTICS_CROPS = 4096, 32


def dyad(*args):
    subprocess.run(["node", ROOT / "packages/cli/bin/dyad.js", *args], check=True)


def twin(*args):
    main([str(arg) for arg in args])


def read_log(checkpoint):
    lines = checkpoint.with_suffix(".log.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """The starter's own output, which is enough to pass files back and forth."""
    folder = tmp_path_factory.mktemp("dyad") / "corpus"
    for seed in "12":
        dyad("animate", SAMPLE, "-o", folder / seed, "--seed", seed)
    return folder


@pytest.fixture(scope="session")
def codec(corpus):
    """Trained by the command."""
    path = corpus.parent / "codec.safetensors"
    dyad("train", "codec", corpus, "-o", path, "--steps", "2", "--batch", "2")
    return path


@pytest.fixture(scope="session")
def prepared(corpus, codec):
    dyad("data", "prepare", corpus, "-o", corpus.parent / "prepared", "--codec", codec)
    return corpus.parent / "prepared"


@pytest.fixture(scope="session")
def prepared_flow(corpus, codec):
    out = corpus.parent / "flow"
    conditions = "speech,head,gesture,gestureCodes"
    options = ["--conditions", conditions, "--codec", codec, "--gestures", corpus / "1"]
    (corpus / "1/conversation.glb").unlink()
    dyad("data", "prepare", corpus, "-o", out, "--model", "flow", *options)
    return out


@pytest.fixture(scope="session")
def tiny(prepared, prepared_flow):
    """Arguments that train each model for four steps, in sizes that two ranks divide unevenly."""
    folder = prepared.parent / "tiny"
    shutil.copytree(prepared_flow, folder / "flow")
    flow = json.loads((folder / "flow/config.json").read_text())
    flow |= {"layers": 2, "width": 12, "heads": 2, "hidden": 15, "timeWidth": 6, "splices": 0.5}
    (folder / "flow/config.json").write_text(json.dumps(flow))

    config = json.loads((prepared / "config.json").read_text())
    upper = {"name": "upper", "joints": [3, 15, 16, 18], "stages": 2}
    config["codec"]["parts"] = [upper, {"name": "lower", "joints": [1, 2], "stages": 1}]
    config["codec"] |= {"width": 7, "codeDim": 3, "codebookSize": 9, "quantizerDropout": 0.5}
    config["tower"] |= {"blocks": 2, "width": 11, "heads": 2, "headDim": 4, "hidden": 13}
    (folder / "config.json").write_text(json.dumps(config))

    run = ["--steps", 4, "--batch", 6, "--report-every", 2, "--held-out-batches", 1]
    codec = ["codec", prepared, *run, "--config", folder / "config.json", "--frames", 8]
    twin(*codec, "-o", folder / "codec.safetensors")
    tower = ["dyaplex", *codec[1:], "--codec", folder / "codec.safetensors"]
    return {"codec": codec, "dyaplex": tower, "flow": ["flow", folder / "flow", *run]}
