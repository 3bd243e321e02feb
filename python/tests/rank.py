"""What torchrun starts: several runs in one launch, since starting PyTorch is slow."""

import contextlib
import io
import json
import sys
from pathlib import Path

import torch
from conftest import twin

from dyad_twin import ranks

path, refusals = Path(sys.argv[1]), {}
with ranks.joined(torch.device("cpu")):
    for name, arguments in json.loads(path.read_text()).items():
        try:
            with contextlib.redirect_stderr(io.StringIO()) as said:
                twin(*arguments)
        except SystemExit:
            refusals[name] = said.getvalue()
    path.with_name(f"refusals-{ranks.rank()}.json").write_text(json.dumps(refusals))
