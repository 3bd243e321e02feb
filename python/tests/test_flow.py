import json
import random
import shutil

import numpy as np
import pytest
import torch
from conftest import SAMPLE, dyad
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation
from torch.nn import functional as F

from dyad_twin.blocks import rope
from dyad_twin.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from dyad_twin.flow import Flow, attend, rotate
from dyad_twin.flow_examples import hide, splice
from dyad_twin.train import main


def train(prepared_flow, out, *more):
    settings = ["--data", "test", "--steps", "2", "--batch", "2"]
    main(["flow", str(prepared_flow), "-o", str(out), *settings, *map(str, more)])


def test_attention_and_rope_are_the_usual_ones():
    torch.manual_seed(0)
    q, k, v = torch.randn(3, 2, 2, 40, 8)
    near = torch.ones(40, 40).tril(3).triu(-3).bool()
    torch.testing.assert_close(attend(q, k, v, near), F.scaled_dot_product_attention(q, k, v, near))
    torch.testing.assert_close(rotate(q), rope(q, torch.arange(40)))


def test_prepared_head_dynamism_is_scipys(corpus, prepared_flow):
    (path,) = (prepared_flow / "training").iterdir()
    actual = read_checkpoint(path, "flow examples").tensors["1.head"].numpy()
    # The motion is cut to the whole frames that the audio covers.
    poses = np.load(corpus / path.stem / "b.npz")["poses"][:-1:2].reshape(-1, 55, 3)
    head = Rotation.identity()
    for joint in (3, 6, 9, 12, 15):
        head = head * Rotation.from_rotvec(poses[:, joint])

    def average(x, frames):
        summed, count = (uniform_filter1d(y, frames, 0, mode="constant") for y in (x, x * 0 + 1))
        return summed / count

    change = 15 * abs(np.diff(average(head.as_euler("YXZ")[:, [1, 0, 2]], 3), axis=0))
    expected = average(np.concatenate([change[:1], change]), 601)
    assert expected.min() > 1e-3
    np.testing.assert_allclose(actual, expected, rtol=1e-3)


def test_checkpoints_pass_between_the_two_trainers(tiny, tmp_path):
    folder = tiny["flow"][1]
    twins, ours, tuned = (tmp_path / f"{name}.safetensors" for name in ("twin", "ours", "tuned"))
    train(folder, twins, "--muon", "--bfloat16")
    dyad("animate", SAMPLE, "-o", tmp_path / "out", "--model", twins, "--gesture", "b:nod@1")

    dyad("train", "flow", folder, "-o", ours, "--steps", "1", "--batch", "1")
    tensors, config, _ = read_checkpoint(ours, "flow")
    assert config == read_checkpoint(twins, "flow").config  # the fitted thresholds too
    Flow(config).load_state_dict({n: t for n, t in tensors.items() if not n.startswith("codec.")})

    (name,) = (path.stem for path in (folder / "training").iterdir())
    (tmp_path / "weights.json").write_text(json.dumps({name: 2}))
    train(folder, tuned, "--from", ours, "--weights", tmp_path / "weights.json")
    after = read_checkpoint(tuned, "flow").tensors
    assert 0 < (after["input.weight"] - tensors["input.weight"]).abs().max() < 0.01


def test_other_buckets_than_were_prepared_get_their_own_quantiles(tiny, tmp_path):
    folder = shutil.copytree(tiny["flow"][1], tmp_path / "shards")
    config = json.loads((folder / "config.json").read_text())
    config["conditions"]["head"]["buckets"] = 4
    (folder / "config.json").write_text(json.dumps(config))
    train(folder, out := tmp_path / "model.safetensors")
    (shard,) = (folder / "training").iterdir()
    tracks = read_checkpoint(shard, "flow examples").tensors
    head = np.concatenate([tracks["0.head"], tracks["1.head"]])
    actual = read_checkpoint(out, "flow").config["conditions"]["head"]["thresholds"]
    np.testing.assert_allclose(actual, np.quantile(head, [0.25, 0.5, 0.75], axis=0).T, rtol=0.05)


def test_a_checkpoint_for_other_tracks_is_not_fine_tuned(prepared_flow, tmp_path, capsys):
    config = json.loads((prepared_flow / "config.json").read_text())
    other = tmp_path / "other.safetensors"
    write_checkpoint(other, "flow", Checkpoint({}, config | {"fps": 30}, "test"))
    with pytest.raises(SystemExit):
        train(prepared_flow, tmp_path / "model.safetensors", "--from", other)
    assert "another fps" in capsys.readouterr().err


def test_conditions_are_hidden_at_their_rates():
    dice, track = random.Random(0), torch.zeros(50, 1)
    spec = {"kind": "values", "width": 1, "dropout": 0.2, "temporalDrop": {"rate": 0.6, "run": 1}}
    shown = torch.stack([hide(track, spec, dice) for _ in range(1000)]).isfinite().float()
    assert (shown.sum(1) == 0).float().mean() == pytest.approx(0.2, abs=0.04)
    assert shown.mean() == pytest.approx(0.8 * 0.4, abs=0.02)


def test_a_splice_gives_the_clip_and_fades_to_it():
    for seed in range(50):
        body, gesture = splice(torch.zeros(64, 258), torch.ones(90, 258), 15, random.Random(seed))
        assert gesture.isfinite().any()
        assert (body[gesture.isfinite()] == 1).all()
        assert body.diff(dim=0).abs().max() < 0.17
