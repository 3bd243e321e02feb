"""What a model gives the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, TypeVar

from torch import Tensor, nn

from .crops import Draw

Piece = TypeVar("Piece")  # the crops that pass through the model together


class Task(ABC, Generic[Piece]):
    kind: ClassVar[str]  # of the checkpoint
    weight_decay: ClassVar[float]  # of matrices

    model: nn.Module  # on the device
    blocks: Sequence[nn.Module]  # each is gathered, and recomputed, as a whole
    config: Any  # of the checkpoint
    identity: str  # of the model: a saved run resumes only with the same

    @abstractmethod
    def draw(self, batch: Draw, rows: range) -> Piece:
        """These rows of a batch, on the device. It runs in a thread, beside the step before."""

    @abstractmethod
    def terms(self, piece: Piece) -> int:
        """Proportional to how many terms the piece's loss is the mean of."""

    @abstractmethod
    def loss(self, piece: Piece) -> Tensor: ...

    def join(self, pieces: list[Piece]) -> list[Piece]:
        """Does first, without gradients, whatever must see a batch of several pieces at once."""
        return pieces

    def tensors(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """The checkpoint's, given the model's."""
        return weights
