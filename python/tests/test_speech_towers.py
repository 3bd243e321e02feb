"""The twin on the states of tiny speech models, which the command prepares."""

import json
import shutil
import subprocess

import pytest
import torch
from conftest import ROOT, dyad, read_log, twin

from dyad_twin.checkpoint import read_checkpoint
from dyad_twin.crops import Draw
from dyad_twin.plan import Plan
from dyad_twin.shards import Prepared
from dyad_twin.train_tower import TowerTask

RUN = ["--steps", 2, "--batch", 2, "--held-out-batches", 1]


@pytest.fixture(scope="module")
def short(corpus, tmp_path_factory):
    """Five seconds of each conversation, and a PersonaPlex of five layers that has a Mimi in it."""
    folder = tmp_path_factory.mktemp("speech")
    dyad("animate", corpus, "-o", folder / "corpus", "--seconds", "5")
    script = (
        "import('./testing/personaplex.ts')"
        ".then((tiny) => tiny.writeTinyPersonaPlex(process.argv[1], { layers: 5 }))"
    )
    subprocess.run(
        ["node", "--import", "tsx", "-e", script, folder / "weights"], cwd=ROOT, check=True
    )
    return folder


def prepare(short, out, tower, *more):
    flags = ["--speech-tower", tower, "--speech-weights", short / "weights"]
    dyad("data", "prepare", short / "corpus", "-o", out, *flags, *more)


def play(short, model):
    voices = sorted((short / "corpus/1").glob("*.wav"))
    out = model.with_suffix("")
    dyad("animate", *voices, "-o", out, "--model", model, "--speech-weights", short / "weights")
    assert (out / "b.npz").exists()


@pytest.mark.parametrize(("tower", "layers"), [("mimi", 2), ("personaplex", 4)])
def test_each_block_learns_from_its_own_layer(short, codec, tmp_path, tower, layers):
    folder, model = tmp_path / "prepared", tmp_path / "model.safetensors"
    prepare(short, folder, tower, "--codec", codec)
    prepared = Prepared(folder, "dyaplex")
    task = TowerTask(prepared, prepared.config, codec, Plan(1, 1, frames=8), torch.device("cpu"))
    batch = task.draw(Draw("training", 0, 1, 2), range(2))
    assert (batch.speech.dtype, batch.speech.shape) == (torch.bfloat16, (2, 8, layers, 32))
    heard = []
    for block in task.model.blocks:
        block.speech.key.register_forward_pre_hook(lambda _, inputs: heard.append(inputs[0]))
    task.loss(batch)
    expected = batch.speech[:, :, [min(block, layers - 1) for block in range(4)]].float()
    expected /= expected.square().mean(3, keepdim=True).sqrt()
    torch.testing.assert_close(torch.stack(heard, dim=2), expected)
    assert not heard[0].equal(heard[1])

    # As a recipe's configuration does, this one knows the tower by its name alone.
    config = json.loads((folder / "config.json").read_text())
    del config["tower"]["speechWeights"], config["tower"]["speechNorm"]
    config["tower"]["speechWidth"] = 4096
    (tmp_path / "sizes.json").write_text(json.dumps(config))
    train = ["dyaplex", folder, "--codec", codec, "--config", tmp_path / "sizes.json", *RUN]
    twin(*train, "-o", model, "--frames", 8, *(["--bfloat16"] if tower == "mimi" else []))
    assert read_checkpoint(model, "dyaplex").config == prepared.config
    play(short, model)

    if tower == "personaplex":
        config["tower"]["blocks"] = 5
        with pytest.raises(ValueError, match="the speech layers of 4 blocks, not 5"):
            TowerTask(prepared, config, codec, Plan(1, 1, frames=8), torch.device("cpu"))


@pytest.mark.parametrize(
    ("tower", "conditions"), [("mimi", "speechTokens"), ("personaplex", "speech")]
)
def test_a_flow_model_trains_on_tokens_and_on_states(short, tmp_path, capsys, tower, conditions):
    folder, model = tmp_path / "prepared", tmp_path / "model.safetensors"
    prepare(short, folder, tower, "--model", "flow", "--conditions", conditions)
    config = json.loads((folder / "config.json").read_text())
    config |= {"layers": 1, "width": 8, "heads": 1, "hidden": 8, "timeWidth": 4}
    (folder / "config.json").write_text(json.dumps(config))
    twin("flow", folder, "-o", model, *RUN)
    assert 0 < read_log(model)[-1]["heldOutLoss"] < torch.inf
    play(short, model)

    other = shutil.copytree(folder, tmp_path / "other")
    config["speechWeights"]["files"] = {"model.safetensors": "0" * 64}
    (other / "config.json").write_text(json.dumps(config))
    with pytest.raises(SystemExit):
        twin("flow", other, "-o", tmp_path / "tuned.safetensors", "--from", model, *RUN)
    assert "other speech weights" in capsys.readouterr().err
