import json

import pytest
import torch
from conftest import SAMPLE, dyad
from torch.nn import functional as F

from dyad_twin import loop
from dyad_twin.checkpoint import read_checkpoint
from dyad_twin.codec import Codec
from dyad_twin.examples import Example, valid_stretches
from dyad_twin.tower import Tower, attend, rope
from dyad_twin.train import main
from fixtures import flow, models


@pytest.fixture(scope="module")
def prepared(corpus):
    dyad("data", "prepare", corpus, "-o", corpus.parent / "prepared")
    return corpus.parent / "prepared"


def train(model, prepared, out, *more):
    settings = ["--data", "test", "--steps", "6", "--batch", "2", "--frames", "8"]
    main([model, str(prepared), "-o", str(out), *settings, "--report-every", "3", *more])


def test_attention_in_runs_is_pytorchs_own():
    torch.manual_seed(0)
    q, k, v = torch.randn(3, 2, 2, 400, 8)
    positions = torch.arange(400)
    visible = torch.ones(400, 400).tril().triu(-99).bool()
    expected = F.scaled_dot_product_attention(q, k, v, visible)
    torch.testing.assert_close(attend(q, k, v, positions, 100), expected)


def test_rope_scores_depend_on_distance_alone():
    torch.manual_seed(0)
    q, k = torch.randn(2, 1, 1, 1, 8)

    def score(query, key):
        return (rope(q, torch.tensor([query])) * rope(k, torch.tensor([key]))).sum()

    torch.testing.assert_close(score(1_000_005, 1_000_002), score(5, 2))
    assert abs(score(5, 2) - score(5, 3)) > 1e-2


def test_committed_fixtures_are_what_the_twin_computes():
    for path, fixture in (models.fixtures() | flow.fixtures()).items():
        committed = read_checkpoint(path, "fixture")
        assert committed.config == fixture.config
        for name in committed.tensors.keys() | fixture.tensors.keys():
            pair = committed.tensors[name], fixture.tensors[name]
            is_track = name == "target" or name.startswith("condition.")  # NaN is "not given"
            torch.testing.assert_close(*pair, atol=1e-4, rtol=1e-4, equal_nan=is_track)


def test_crops_avoid_invalid_frames():
    motion = torch.arange(20.0).view(2, 10, 1)
    valid = torch.tensor([[1, 0, 0, 1, 1], [0, 0, 0, 0, 0]])
    stretches = valid_stretches([Example(motion, valid, torch.empty(0), torch.empty(0))])
    assert [stretch.flatten().tolist() for stretch in stretches] == [[0, 1], [6, 7, 8, 9]]


def test_checkpoints_pass_between_the_two_trainers(prepared, tmp_path):
    codec, model = tmp_path / "codec.safetensors", tmp_path / "model.safetensors"
    corpus = prepared.parent / "corpus"
    dyad("train", "codec", corpus, "-o", codec, "--steps", "2", "--batch", "2")
    train("dyaplex", prepared, model, "--codec", str(codec), "--muon", "--bfloat16")
    dyad("animate", SAMPLE, "-o", tmp_path / "out", "--model", model)

    ours = tmp_path / "ours.safetensors"
    dyad("train", "dyaplex", corpus, "-o", ours, "--codec", codec, "--steps", "1", "--batch", "1")
    tensors, config, _ = read_checkpoint(ours, "dyaplex")
    assert config == json.loads((prepared / "config.json").read_text())
    twins = {"codec": Codec(config["codec"]), "tower": Tower(config["tower"], config["codec"])}
    torch.nn.ModuleDict(twins).load_state_dict(tensors)


def test_a_resumed_run_ends_with_the_same_weights(prepared, tmp_path, monkeypatch):
    straight, cut = tmp_path / "straight.safetensors", tmp_path / "cut.safetensors"
    train("codec", prepared, straight)
    optimise = loop.optimise

    def interrupted(model, optimisers, plan, step):
        if step == 4:
            raise KeyboardInterrupt
        optimise(model, optimisers, plan, step)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "optimise", interrupted)
        train("codec", prepared, cut)
    with pytest.raises(SystemExit):
        train("codec", prepared, cut)
    train("codec", prepared, cut, "--resume")
    torch.testing.assert_close(*(read_checkpoint(p, "codec").tensors for p in (cut, straight)))


def test_a_run_does_not_resume_with_another_codec(prepared, tmp_path, capsys):
    one, two, model = (tmp_path / f"{name}.safetensors" for name in ("one", "two", "model"))
    train("codec", prepared, one)
    train("codec", prepared, two, "--seed", "1")
    train("dyaplex", prepared, model, "--codec", str(one))
    for codec, cause in ((two, "another configuration or codec"), (SAMPLE, "safetensors file")):
        with pytest.raises(SystemExit):
            train("dyaplex", prepared, model, "--codec", str(codec), "--resume", "--steps", "9")
        assert cause in capsys.readouterr().err
