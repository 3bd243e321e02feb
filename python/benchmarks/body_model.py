"""Times the `smplx` package for recipes/benchmarks/body-model.ts, on the model that it wrote.

Arguments: the model's .npz, and a JSON list of poses. Prints processor milliseconds and the last
pose's vertices, as JSON.
"""

import json
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

import smplx
import torch

PARTS = {"global_orient": 3, "body_pose": 63, "jaw_pose": 3, "leye_pose": 3, "reye_pose": 3}
PARTS |= {"left_hand_pose": 45, "right_hand_pose": 45}


def main(model_path: str, poses_path: str) -> None:
    torch.set_num_threads(1)
    poses = torch.tensor(json.loads(Path(poses_path).read_text()))
    start = time.process_time()
    with redirect_stdout(sys.stderr):
        model = smplx.SMPLX(model_path, use_pca=False, flat_hand_mean=True)
    load = 1000 * (time.process_time() - start)
    times = []
    with torch.inference_mode():
        for pose in poses:
            parts = dict(zip(PARTS, pose[None].split(list(PARTS.values()), dim=1), strict=True))
            start = time.process_time()
            vertices = model(**parts).vertices
            times.append(1000 * (time.process_time() - start))
    print(json.dumps({"load": load, "times": times, "vertices": vertices.flatten().tolist()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
