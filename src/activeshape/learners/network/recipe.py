"""The method `network`. It begins by training the cascade, and takes its options."""

from dataclasses import dataclass

import numpy as np

from ..._core.checks import expect_within
from ..._core.devices import INSTALL_TORCH, has_torch
from ..._core.downloads import PinnedWeights, read_tensors
from ..._core.errors import ActiveShapeError
from ..._core.threads import Progress
from ...model.model import Model
from ..cascade.recipe import Cascade
from ..recipe import Contender, Groundwork
from .pruning import pruned

RESNET = PinnedWeights(
    repository="timm/resnet18.a1_in1k",
    revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
    size=46_807_446,
    sha256="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    credit="ResNet-18 (Ross Wightman's timm, Apache-2.0)",
)


@dataclass(frozen=True, kw_only=True)
class Network(Cascade):
    """A detector of centres and a network on each object's window, both fine-tuned from ResNet-18.

    Attributes:
        effort: how long to train: 2 is twice as long as 1. By default 1, or more on a machine that is quick at it.
    """

    effort: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_effort(self.effort)
        if not has_torch():
            raise ActiveShapeError(f"the method network needs PyTorch to train. To get it, {INSTALL_TORCH}")

    def finish(self, groundwork: Groundwork, rng: np.random.Generator, progress: Progress) -> Model:
        return train_networks(groundwork, self.effort, rng, progress).finished()


def check_effort(effort: float | None) -> None:
    if effort is not None:
        expect_within("effort", effort, 0.001, 1000)


def train_networks(
    groundwork: Groundwork, effort: float | None, rng: np.random.Generator, progress: Progress
) -> Contender:
    tensors = pruned(read_tensors(RESNET, progress))
    from .training import build_on  # which imports PyTorch

    return build_on(groundwork, tensors, effort, rng, progress)
