"""One process: schedules, the log, the kept checkpoint, and stopping and resuming."""

import json
import random
import shutil
from pathlib import Path

import pytest
import torch
from conftest import SAMPLE, read_log, twin
from torch.optim import lr_scheduler

from dyad_twin import loop
from dyad_twin.checkpoint import read_checkpoint
from dyad_twin.plan import Plan
from dyad_twin.state import read_state

FIRST_STATE = Path(__file__).with_name("first-format.state.pt")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "model.safetensors"


def refusal(capsys, *args):
    capsys.readouterr()
    with pytest.raises(SystemExit) as stop:
        twin(*args)
    assert stop.value.code != 0
    return capsys.readouterr().err.splitlines()[-1]


def expect_same(kind, actual, expected):
    tensors = (read_checkpoint(path, kind).tensors for path in (actual, expected))
    torch.testing.assert_close(*tensors, atol=0, rtol=0)


def script_held_out_losses(monkeypatch, *losses):
    """The held-out loss of each report in turn."""
    monkeypatch.setattr(loop.Run, "held_out_loss", lambda run: losses[len(run.log)])


@pytest.mark.parametrize("name", ["cosine", "linear", "constant"])
def test_schedules_are_pytorchs(name):
    optimiser = torch.optim.SGD([torch.zeros(1)], lr=0.3)
    decay = {
        "cosine": lambda: lr_scheduler.CosineAnnealingLR(optimiser, 40),
        "linear": lambda: lr_scheduler.LinearLR(optimiser, 1, 0, 40),
        "constant": lambda: lr_scheduler.ConstantLR(optimiser, 1),
    }[name]()
    warmup = lr_scheduler.LinearLR(optimiser, 1 / 10, 1, 9)
    schedule = lr_scheduler.SequentialLR(optimiser, [warmup, decay], [10])
    for step in range(50):
        expected = schedule.get_last_lr()[0]
        assert Plan(50, 0.3, schedule=name, warmup=10).rate(step) == pytest.approx(expected)
        optimiser.step()
        schedule.step()


def test_the_log_is_the_commands(codec, tiny, out, capsys):
    twin(*tiny["codec"], "-o", out, "--steps", 2, "--json")
    (ours,), (theirs,) = read_log(out), read_log(codec)
    assert list(ours) == list(theirs)
    for field in ("step", "learningRate", "kept"):
        assert ours[field] == pytest.approx(theirs[field])
    assert json.loads(capsys.readouterr().out) == ours


def test_the_best_weights_are_kept_across_a_resume(tiny, out, monkeypatch):
    run = [*tiny["codec"], "--report-every", 1, "--schedule", "constant"]
    twin(*run, "-o", second := out.with_stem("second"), "--steps", 2, "--keep", "last")
    script_held_out_losses(monkeypatch, 3, 1, 4, 2)
    twin(*run, "-o", out, "--steps", 3)
    out.unlink()
    twin(*run, "-o", out, "--resume")
    assert [entry["kept"] for entry in read_log(out)] == [True, True, False, False]
    expect_same("codec", out, second)


# Each of a run's two reports renames three files.
@pytest.mark.parametrize(
    ("model", "renames"), [*(("codec", n) for n in range(6)), ("dyaplex", 3), ("flow", 3)]
)
def test_a_run_killed_at_any_write_resumes_to_the_same_files(
    tiny, out, monkeypatch, model, renames
):
    run = [*tiny[model], "--muon", "-o"]
    twin(*run, straight := out.with_stem("straight"))
    replace, left = Path.replace, iter(range(renames))

    def replace_or_die(path, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace_or_die)
        twin(*run, out)
    twin(*run, out, "--resume")
    assert out.read_bytes() == straight.read_bytes()
    assert read_log(out) == read_log(straight)
    assert not list(out.parent.glob(".*"))


def test_a_diverged_run_keeps_its_checkpoint_and_resumes_slower(tiny, out, monkeypatch, capsys):
    run = [*tiny["codec"], "-o", out]
    with monkeypatch.context() as patch:
        script_held_out_losses(patch, 1, float("nan"))
        assert "held-out loss is not finite at step 4" in refusal(capsys, *run)
    state = read_state(out.with_suffix(".state.pt"))
    assert state["step"] == 2
    torch.testing.assert_close(read_checkpoint(out, "codec").tensors, state["model"])
    slower = [*run, "--resume", "--learning-rate", 1e-4]
    assert "or pass --change-rate" in refusal(capsys, *slower)
    twin(*slower, "--change-rate")
    assert read_log(out)[-1]["learningRate"] == pytest.approx(1e-4 / 1.6)


def test_a_run_may_end_sooner_and_report_at_other_steps(tiny, out, monkeypatch, capsys):
    run = [*tiny["codec"], "-o", out]
    with monkeypatch.context() as patch:
        script_held_out_losses(patch, 1, float("nan"))
        refusal(capsys, *run, "--steps", 50)
    twin(*run, "--resume", "--report-every", 1)
    assert [entry["step"] for entry in read_log(out)] == [2, 3, 4]
    assert "was to last 50 steps" in capsys.readouterr().err


def test_a_weighted_run_keeps_its_last_weights(tiny, out, monkeypatch):
    (shard,) = (tiny["flow"][1] / "training").iterdir()
    (weights := out.with_name("weights.json")).write_text(json.dumps({shard.stem: 2}))
    script_held_out_losses(monkeypatch, 1, 2)
    twin(*tiny["flow"], "-o", out, "--weights", weights)
    assert [entry["kept"] for entry in read_log(out)] == [True, True]


def test_runs_whose_names_differ_after_a_dot_keep_their_own_files(tiny, tmp_path):
    for seed in (1, 2):
        twin(*tiny["codec"], "-o", tmp_path / f"v0.{seed}", "--seed", seed, "--resume")
    endings = ("", ".log.jsonl", ".state.pt")
    expected = {f"v0.{seed}{ending}" for seed in (1, 2) for ending in endings}
    assert {path.name for path in tmp_path.iterdir()} == expected


@pytest.mark.parametrize(
    ("section", "change", "cause"),
    [
        ("tower", {"depthblocks": 1}, "tower.depthblocks is no setting"),
        ("tower", {"partner": "false"}, "tower.partner must be true or false"),
        ("tower", {"bands": "Part"}, "tower.bands must be part or stage"),
        ("tower", {"fixedParts": ["face"]}, "the codec has no part face"),
        ("codec", {"dilations": [1.5]}, "codec.dilations.0 must be a whole number"),
        ("codec", {"parts": [{"name": "all", "joints": [1]}]}, "codec.parts.0.stages is missing"),
    ],
)
def test_a_configuration_that_dyad_would_not_load_is_refused_before_training(
    tiny, out, capsys, section, change, cause
):
    config = json.loads(tiny["flow"][1].with_name("config.json").read_text())
    config[section] |= change
    (path := out.with_name("sizes.json")).write_text(json.dumps(config))
    assert cause in refusal(capsys, *tiny["dyaplex"], "-o", out, "--config", path)
    assert not out.exists()


def test_a_flow_run_resumes_only_from_its_own_start_and_gestures(tiny, out, capsys):
    folder = shutil.copytree(tiny["flow"][1], out.with_name("shards"))
    run = ["flow", folder, *tiny["flow"][2:], "--steps", 1, "-o"]
    first, second = out.with_stem("first"), out.with_stem("second")
    twin(*run, first)
    twin(*run, second, "--seed", 1)
    twin(*run, out, "--from", first)
    twin(*run, out, "--resume", "--from", first.rename(moved := out.with_stem("moved")))
    assert "other weights to fine-tune" in refusal(capsys, *run, out, "--resume", "--from", second)
    assert "other weights to fine-tune" in refusal(capsys, *run, out, "--resume")
    (folder / "gestures.safetensors").unlink()
    assert "other gestures" in refusal(capsys, *run, out, "--resume", "--from", moved)


def test_force_does_not_replace_an_input(tiny, out, capsys):
    shutil.copy(tiny["dyaplex"][-1], out)
    assert "is an input" in refusal(capsys, *tiny["dyaplex"], "--codec", out, "-o", out, "--force")


def test_a_run_resumes_only_as_it_began(tiny, out, capsys):
    run, other = [*tiny["dyaplex"], "-o", out], out.with_stem("other")
    twin(*run)
    before = out.read_bytes()
    twin(*tiny["codec"], "-o", other, "--seed", 1)
    assert "exists; pass --resume" in refusal(capsys, *run)
    for change, cause in (
        (["--codec", other], "another configuration or codec"),
        (["--without", "partner"], "another configuration or codec"),
        (["--codec", SAMPLE], "not a whole safetensors file"),
        (["--batch", 4], "began with --batch 6"),
        (["--learning-rate", 0.01], "began with --learning-rate 0.002"),
        (["--muon"], "began with no --muon"),
        (["--steps", 3], "already run 4 steps"),
    ):
        assert cause in refusal(capsys, *run, "--resume", *change)
    out.with_suffix(".state.pt").unlink()
    assert "exists; pass --force" in refusal(capsys, *run, "--resume")
    assert out.read_bytes() == before
    twin(*run, "--force", "--steps", 1, "--without", "partner")
    assert [entry["step"] for entry in read_log(out)] == [1]
    assert read_checkpoint(out, "dyaplex").config["tower"]["partner"] is False


def test_a_state_of_the_first_format_resumes(prepared, out):
    """The file is two steps of a tiny codec, from before states held their options and log."""
    state = read_state(shutil.copy(FIRST_STATE, out.with_suffix(".state.pt")))
    config = out.with_name("config.json")
    config.write_text(json.dumps({"codec": json.loads(state["identity"]), "tower": {}}))
    twin("codec", prepared, "-o", out, "--config", config, "--steps", 3, "--resume")
    after = read_state(out.with_suffix(".state.pt"))
    assert after["optimisers"][0]["state"][0]["step"] == 3
    name = "parts.head.decoder.output.weight"
    assert 0 < (after["model"][name] - state["model"][name]).abs().max() < 0.003


def test_a_cut_or_foreign_state_is_refused_in_one_line(tiny, out, capsys):
    whole, dice = FIRST_STATE.read_bytes(), random.Random(0)
    for damaged in (*(whole[: dice.randrange(len(whole))] for _ in range(3)), b"", b"{}"):
        out.with_suffix(".state.pt").write_bytes(damaged)
        assert "not a whole training state" in refusal(
            capsys, *tiny["codec"], "-o", out, "--resume"
        )
