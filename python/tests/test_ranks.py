"""Two ranks under torchrun, over gloo on loopback, against one process."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import SAMPLE, dyad, read_log, twin
from two_ranks import launch

from dyad_twin.checkpoint import read_checkpoint, write_checkpoint

MODELS = ["codec", "dyaplex", "flow"]
STRATEGIES = ["ddp", "fsdp"]
EVERY_CASE = [(model, strategy) for model in MODELS for strategy in STRATEGIES]
# With no schedule, a run of two steps is the first half of a run of four.
LEVEL = ["--schedule", "constant", "--warmup", 0, "--keep", "last", "--device", "cpu"]
DEPTH = ["--decoding", "depth"]
SPARING = ["--micro-batch", 2, "--recompute"]  # each rank has a piece of two crops, and one of one


def poisoned(prepared, folder):
    """A copy whose training speech is NaN in one step, which only some crops hold."""
    shutil.copytree(prepared, folder)
    (path,) = (folder / "training").iterdir()
    shard = read_checkpoint(path, "example")
    shard.tensors["speech"][40] = torch.nan
    write_checkpoint(path, "example", shard)
    return folder


@pytest.fixture(scope="module")
def out(tiny, prepared, tmp_path_factory):
    """Runs every case, and gives each one's checkpoint by its name."""
    folder = tmp_path_factory.mktemp("ranks")

    def path(name):
        return folder / f"{name}.safetensors"

    def case(model, name, *more):
        return [str(argument) for argument in (*tiny[model], *LEVEL, "-o", path(name), *more)]

    cases = {}
    for model in MODELS:
        twin(*case(model, model))
    for model, strategy in EVERY_CASE:
        name, sharing = f"{model}-{strategy}", ["--strategy", strategy]
        cases[name] = case(model, name, *sharing)
        cases[f"{name}-sparing"] = case(model, f"{name}-sparing", *sharing, *SPARING)
        cases[f"{name}-bf16"] = case(model, f"{name}-bf16", *sharing, "--bfloat16")
    twin(*case("dyaplex", "depth", *DEPTH))
    for strategy in STRATEGIES:
        name = f"depth-{strategy}"
        cases[name] = case("dyaplex", name, *DEPTH, "--strategy", strategy, *SPARING)
    cases["both"] = case("dyaplex", "both", "--codec", path("codec-ddp"), "--strategy", "fsdp")
    cases["muon"] = case("dyaplex", "muon", "--strategy", "fsdp", "--muon")
    cases["to-one"] = case("dyaplex", "to-one", "--strategy", "fsdp", "--steps", 2)
    twin(*case("dyaplex", "to-two", "--steps", 2))
    cases["to-two"] = case("dyaplex", "to-two", "--strategy", "fsdp", "--resume")
    cases["uneven"] = case("codec", "uneven", "--batch", 5)
    cases["nan"] = case("dyaplex", "nan", "--steps", 500, "--batch", 2, "--report-every", 1)
    cases["nan"][1] = str(poisoned(prepared, folder / "poisoned"))

    (folder / "cases.json").write_text(json.dumps(cases))
    launch(Path(__file__).with_name("rank.py"), folder / "cases.json")
    twin(*case("dyaplex", "to-one", "--resume"))
    twin(*case("dyaplex", "muon-alone", "--muon"))
    return path


def expect_same(kind, actual, expected):
    tensors = (read_checkpoint(path, kind).tensors for path in (actual, expected))
    torch.testing.assert_close(*tensors, atol=1e-5, rtol=0)
    assert read_log(actual) == [pytest.approx(entry, rel=1e-5) for entry in read_log(expected)]


@pytest.mark.parametrize("variant", ["", "-sparing"])
@pytest.mark.parametrize(("model", "strategy"), EVERY_CASE)
def test_two_ranks_give_the_weights_of_one_process(out, model, strategy, variant):
    expect_same(model, out(f"{model}-{strategy}{variant}"), out(model))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_two_ranks_give_the_depth_transformer_of_one_process(out, strategy):
    assert "tower.depth.norm.weight" in read_checkpoint(out("depth"), "dyaplex").tensors
    expect_same("dyaplex", out(f"depth-{strategy}"), out("depth"))


@pytest.mark.parametrize(("model", "strategy"), EVERY_CASE)
def test_bfloat16_is_near_float32_and_keeps_float32_weights(out, model, strategy):
    mixed = out(f"{model}-{strategy}-bf16")
    loss, exact = (read_log(path)[0]["loss"] for path in (mixed, out(model)))
    assert loss == pytest.approx(exact, rel=0.03)
    rounded, weights = (read_checkpoint(path, model).tensors for path in (mixed, out(model)))
    assert {t.dtype for t in rounded.values()} == {torch.float32}
    assert max((rounded[name] - weights[name]).abs().max() for name in weights) > 1e-5


def test_muon_orthogonalises_whole_matrices_under_fsdp(out):
    sharded, alone, adam = (
        read_checkpoint(out(name), "dyaplex").tensors["tower.blocks.0.feed_forward.up.weight"]
        for name in ("muon", "muon-alone", "dyaplex")
    )
    assert (sharded - alone).norm() < 0.1 * (adam - alone).norm()  # Muon works in bfloat16


@pytest.mark.parametrize("name", ["to-one", "to-two"])
def test_a_run_resumes_on_another_number_of_ranks(out, name):
    expect_same("dyaplex", out(name), out("dyaplex"))


def test_every_rank_stops_at_the_same_fault(out):
    first, second = (
        json.loads(out("any").with_name(f"refusals-{rank}.json").read_text()) for rank in (0, 1)
    )
    assert first.keys() == second.keys() == {"uneven", "nan"}
    assert "2 ranks cannot share a --batch of 5" in first["uneven"]
    stop = f"the loss is not finite at step {read_log(out('nan'))[-1]['step'] + 1};"
    assert stop in first["nan"] and stop in second["nan"]
    assert all(t.isfinite().all() for t in read_checkpoint(out("nan"), "dyaplex").tensors.values())


@pytest.mark.parametrize("name", ["both", "depth-fsdp", "flow-fsdp"])
def test_the_command_animates_with_what_the_ranks_wrote(out, name, tmp_path):
    dyad("animate", SAMPLE, "-o", tmp_path, "--model", out(name))
    poses = np.load(tmp_path / "b.npz")["poses"]
    assert np.isfinite(poses).all() and poses.std(0).max() > 1e-3


def test_a_recipe_trains_on_two_ranks(corpus, tiny, tmp_path, monkeypatch):
    lab, steps = tmp_path / "lab", {"steps": 2, "batch": 2, "frames": 8, "device": "cpu"}
    shutil.copytree(corpus, lab / "test")
    recipe = {"corpus": str(corpus), "test": "test", "out": "run", "trainer": "pytorch"}
    recipe |= {"model": json.loads(tiny["flow"][1].with_name("config.json").read_text())}
    recipe |= {"codec": steps, "tower": steps | {"strategy": "fsdp"}}
    recipe |= {"seconds": 3, "eval": {"resamples": 10, "threads": 1}}
    (lab / "recipe.json").write_text(json.dumps(recipe))
    # The launcher's path starts from where it is typed, and not from the recipe's folder.
    monkeypatch.chdir(tmp_path)
    launcher = [sys.executable, str(Path(__file__).with_name("two_ranks.py"))]
    Path("launch").write_text(f'#!/bin/sh\nexec {shlex.join(launcher)} "$@"\n')
    Path("launch").chmod(0o755)
    dyad("train", "recipe", "lab/recipe.json", "--launcher", "./launch")

    full = json.loads((lab / "run/results.json").read_text())["rows"][-1]
    assert full["name"] == "full" and full["scores"]["fgd"]["value"] > 0
    assert "at step 2<" in (lab / "run/full.loss.svg").read_text()
