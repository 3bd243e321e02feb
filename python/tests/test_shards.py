"""Reading what `dyad data prepare` wrote, a crop at a time."""

import json
import math
import random
import resource
import shutil
import sys
from collections import Counter

import pytest
import torch
from conftest import read_log, twin

from dyad_twin.checkpoint import read_checkpoint, write_checkpoint
from dyad_twin.codec import Codec, history_of
from dyad_twin.crops import Crops, Draw
from dyad_twin.plan import Plan
from dyad_twin.shards import Prepared
from dyad_twin.tower import WITHHELD
from dyad_twin.train_codec import CodecTask
from dyad_twin.train_tower import TowerTask

CPU, PLAN = torch.device("cpu"), Plan(1, 1, frames=8)


@pytest.fixture
def copy(prepared, tmp_path):
    return shutil.copytree(prepared, tmp_path / "prepared")


def to_first_format(folder):
    (folder / "manifest.json").unlink()
    shutil.rmtree(folder / "records")
    return folder


def tower_task(folder, codec):
    prepared = Prepared(folder, "dyaplex")
    return TowerTask(prepared, prepared.config, codec, PLAN, CPU)


def test_every_place_is_as_likely_as_any_other():
    crops, dice = Crops([("a", 2, 7), ("short", 0, 2), ("b", 10, 13)], 3), random.Random(0)
    drawn = Counter((of, at.start, at.stop) for of, at in (crops.draw(dice) for _ in range(4000)))
    places = [("a", 2, 5), ("a", 3, 6), ("a", 4, 7), ("b", 10, 13)]
    assert drawn == pytest.approx(dict.fromkeys(places, 1000), rel=0.1)


def test_invalid_steps_are_avoided_by_the_codec_and_withheld_from_the_tower(copy, codec):
    (path,) = (to_first_format(copy) / "training").iterdir()
    shard = read_checkpoint(path, "example")
    shard.tensors["valid"][1, 10:-9] = 0
    shard.tensors["motion"][1, 20:-18] = 1e6
    write_checkpoint(path, "example", shard)
    prepared = Prepared(copy, "dyaplex")
    task = CodecTask(prepared, prepared.config["codec"], PLAN, CPU)
    assert task.draw(Draw("training", 0, 1, 500), range(500)).features.max() < 10

    codes = tower_task(copy, codec).codes(prepared.shards["training"][0], slice(7, 15))
    assert (codes == WITHHELD).all(2).tolist() == [[False, step >= 10] for step in range(7, 15)]


def test_a_crop_encoded_on_the_spot_has_the_commands_cached_codes(prepared, copy, codec):
    shutil.rmtree(copy / "tokens")
    cached, encoding = tower_task(prepared, codec), tower_task(copy, codec)
    assert cached.tokens and not encoding.tokens
    actual, expected = (
        torch.cat([task.codes(shard, slice(i, i + 2)) for i in range(0, shard.frames - 1, 7)])
        for task in (encoding, cached)
        for shard, _, _ in task.crops["training"].stretches
    )
    # This codec has hardly been trained, so codes may differ where their vectors coincide.
    books = torch.cat([part.quantizer.codebooks for part in cached.codec.codecs])
    slots = torch.arange(len(books))
    torch.testing.assert_close(books[slots, actual], books[slots, expected], atol=1e-5, rtol=0)
    assert len(expected.unique()) > 20


def test_a_code_depends_on_exactly_its_history(prepared):
    torch.manual_seed(0)
    config = Prepared(prepared, "dyaplex").config["codec"]
    motion = torch.randn(1, 80, 333, requires_grad=True)
    Codec(config).codecs[0].embed(motion)[0, 30].sum().backward()
    assert motion.grad[0].any(1).nonzero().min() // 2 == 30 - history_of(config)


def test_tokens_of_other_shards_are_passed_over(copy, codec):
    (manifest,) = copy.glob("tokens/*/manifest.json")
    manifest.write_text(json.dumps({"format": 2, "fingerprint": "0"}))
    assert tower_task(copy, codec).tokens is None


@pytest.mark.parametrize(("kind", "tolerance"), [("codec", 0), ("flow", 0.01)])
def test_a_folder_of_the_first_format_trains_alike(tiny, tmp_path, kind, tolerance):
    """A flow model's thresholds are then exact, where a manifest's are to 0.4%."""
    model, folder, *options = tiny[kind]
    first = to_first_format(shutil.copytree(folder, tmp_path / "first"))
    old, new = tmp_path / "old.safetensors", tmp_path / "new.safetensors"
    twin(model, first, *options, "-o", old)
    twin(model, folder, *options, "-o", new)
    assert read_log(old) == [pytest.approx(entry, rel=tolerance) for entry in read_log(new)]
    if kind == "flow":
        heads = (read_checkpoint(path, kind).config["conditions"]["head"] for path in (old, new))
        torch.testing.assert_close(*(head["thresholds"] for head in heads), atol=0, rtol=0.004)


def test_an_unfinished_folder_is_refused(copy):
    (copy / "manifest.json").unlink()
    with pytest.raises(ValueError, match="is unfinished"):
        Prepared(copy, "dyaplex")


def write_hollow_shard(path, frames):
    """All zeros, as a sparse file."""
    shapes = {"motion": [2, 2 * frames, 333], "valid": [2, frames]}
    shapes |= {"speech": [frames, 1, 64], "talking": [frames, 2]}
    header, size = {"__metadata__": {"dyad_format": "1", "kind": "example"}}, 0
    for name, shape in shapes.items():
        offsets = [size, size := size + 4 * math.prod(shape)]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
    text = json.dumps(header).encode().ljust(1024)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.truncate(file.tell() + size)


def test_memory_does_not_grow_with_the_corpus(tiny, copy):
    manifest, frames = json.loads((copy / "manifest.json").read_text()), 20_000  # 110 MB each
    entry = {"frames": frames, "stretches": [[[0, frames]]] * 2}
    manifest["training"] = [{"name": f"long-{i}", **entry} for i in range(40)]
    for shard in manifest["training"]:
        write_hollow_shard(copy / f"training/{shard['name']}.safetensors", frames)
    (copy / "manifest.json").write_text(json.dumps(manifest))

    def peak():
        unit = 1 if sys.platform == "darwin" else 1024
        return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    before = peak()
    for model in ("codec", "dyaplex"):
        twin(model, copy, *tiny[model][2:], "-o", copy / f"{model}.safetensors")
    assert peak() - before < 100e6


def mutated(value, dice):
    if isinstance(value, dict | list) and value and dice.random() < 0.85:
        value = value.copy()
        key = dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if dice.random() < 0.15:
            del value[key]
        else:
            value[key] = mutated(value[key], dice)
        return value
    return dice.choice([None, -1, 0, 1.5, 10**6, 10**30, math.inf, "", "../x", [], [[]], {}, True])


def test_a_damaged_manifest_gives_crops_or_one_line(copy):
    path, dice, outcomes = copy / "manifest.json", random.Random(0), Counter()
    whole = json.loads(path.read_text()) | {"statistics": {"motion": {}}, "settings": {}}
    for trial in range(400):
        text = json.dumps(mutated(whole, dice))
        path.write_text(text if trial % 10 else text[: dice.randrange(len(text))])
        try:
            for shards in Prepared(copy, "dyaplex").shards.values():
                shard, steps = Crops(((s, 0, s.frames) for s in shards), 8).draw(dice)
                assert len(shard.read({"speech": steps})[0]) == 8
            outcomes["read"] += 1
        except (OSError, ValueError) as error:
            assert str(copy) in str(error) and "\n" not in str(error)
            outcomes["refused"] += 1
    assert min(outcomes["read"], outcomes["refused"]) > 40
