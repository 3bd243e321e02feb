import json

import pytest
import torch
from conftest import SAMPLE, dyad, read_log, twin
from torch.nn import functional as F

from dyad_twin.blocks import attend, rope
from dyad_twin.checkpoint import read_checkpoint
from dyad_twin.codec import Codec
from dyad_twin.tower import make_tower
from dyad_twin.train import main
from fixtures import flow, models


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


def test_checkpoints_pass_between_the_two_trainers(corpus, codec, prepared, tmp_path):
    model = tmp_path / "model.safetensors"
    train("dyaplex", prepared, model, "--codec", str(codec), "--muon", "--bfloat16")
    dyad("animate", SAMPLE, "-o", tmp_path / "out", "--model", model)

    ours = tmp_path / "ours.safetensors"
    dyad("train", "dyaplex", corpus, "-o", ours, "--codec", codec, "--steps", "1", "--batch", "1")
    tensors, config, _ = read_checkpoint(ours, "dyaplex")
    assert config == json.loads((prepared / "config.json").read_text())
    twins = {"codec": Codec(config["codec"]), "tower": make_tower(config["tower"], config["codec"])}
    torch.nn.ModuleDict(twins).load_state_dict(tensors)


def test_a_run_that_names_no_decoding_resumes_as_flat_and_not_as_depth(tiny, tmp_path, capsys):
    out = tmp_path / "model.safetensors"
    run = [*tiny["dyaplex"], "-o", out, "--resume"]
    twin(*run, "--steps", 2)
    with pytest.raises(SystemExit):
        twin(*run, "--decoding", "depth")
    assert "another configuration" in capsys.readouterr().err
    twin(*run, "--decoding", "flat")
    assert read_log(out)[-1]["step"] == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [({"decoding": "deep"}, "flat or depth"), ({"fixedParts": ["upper", "lower", "face"]}, "part")],
)
def test_a_tower_that_cannot_decode_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        make_tower(models.DEPTH | change, models.CODEC)
