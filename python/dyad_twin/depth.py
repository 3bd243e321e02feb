"""The small transformer that turns one state of the tower into a turn's codes (DyaPlex A.1)."""

import torch
from torch import Tensor, nn

from .blocks import NORM_EPSILON, Block, shrink_outputs
from .config import TowerConfig

BLOCKS = 2
WINDOW = 3  # frames of the speaker's own codes


class DepthTransformer(nn.Module):
    def __init__(self, config: TowerConfig, slots: int, token_width: int) -> None:
        super().__init__()
        own: TowerConfig = {**config, "motionWindow": WINDOW * slots, "crossAttention": False}
        self.inputs = nn.ModuleList(
            nn.Linear(token_width, config["width"], bias=False) for _ in range(slots)
        )
        self.blocks = nn.ModuleList(Block(own) for _ in range(config.get("depthBlocks", BLOCKS)))
        self.norm = nn.RMSNorm(config["width"], eps=NORM_EPSILON)
        shrink_outputs(self.blocks)

    def forward(self, context: Tensor, before: Tensor) -> Tensor:
        """Takes the tower's states [batch, frames, 2, width], and for each code the embedding of
        its speaker's code before it [batch, frames, 2, slots, tokenWidth].
        """
        lifted = [lift(code) for lift, code in zip(self.inputs, before.unbind(3), strict=True)]
        x = torch.stack(lifted, dim=3) + context[:, :, :, None]
        batch, frames, people, slots, width = x.shape
        x = x.transpose(1, 2).reshape(batch * people, frames * slots, width)  # a sequence each
        for block in self.blocks:
            x = block(x)
        states: Tensor = self.norm(x)
        return states.view(batch, people, frames, slots, width).transpose(1, 2)
