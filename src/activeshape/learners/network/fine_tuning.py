"""Fine-tuning the network with PyTorch, which locating does not need."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.optim.lr_scheduler import LambdaLR

from ..._core.devices import device
from ..._core.threads import cores
from .architecture import CONTRAST, GREY, STRIDE, UNIT, forward
from .convnet import ConvNet, Convolution
from .elastic import bent
from .muon import Muon
from .pruning import norm_of
from .settings import SETTINGS

Loss = Callable[..., torch.Tensor]  # from the network's outputs and the rest of a batch's samples


def effort() -> float:
    """How much more training this machine can afford than a plain CPU."""
    if not device().startswith("cpu"):
        return SETTINGS.gpu_effort
    return SETTINGS.bfloat16_effort if _has_bfloat16() else 1


def _has_bfloat16() -> bool:
    found = torch.cpu.get_capabilities()
    return device().startswith("cpu") and bool(found.get("avx512_bf16") or found.get("amx_bf16"))


class Trainee(nn.Module):
    """The `architecture`, with batch normalisation. Its layers are made as the description first asks for them.

    Args:
        tensors: pretrained weights, as `pruned` gives them.
        biases: the first of each output.
        bends: whether to distort the pictures. A sample's points must then follow its picture.
    """

    def __init__(self, tensors: Mapping[str, np.ndarray], biases: np.ndarray, seed: int, bends: bool = False) -> None:
        super().__init__()
        self._tensors, self._outputs, self._bends = tensors, len(biases), bends
        self._layers: dict[str, Any] = {}
        self._ranges: dict[str, tuple[float, float]] | None = None
        self.parts = nn.ModuleList()
        with torch.random.fork_rng([]), torch.no_grad():
            torch.default_generator.manual_seed(seed)
            forward(self.eval(), torch.zeros(1, 3, UNIT, UNIT), self._outputs)
            # The first layer's edge filters serve any image, and cost much to learn.
            self._layers["conv1"].requires_grad_(not tensors)
            self._layers["output"][0].weight *= 0.3
            self._layers["output"][0].bias.copy_(torch.tensor(biases))
        self.to(device()).to(memory_format=torch.channels_last)
        self._random = torch.Generator(device()).manual_seed(seed)

    def convolve(self, name: str, x: Any, width: int, size: int, stride: int = 1, rectify: bool = True) -> Any:
        if name not in self._layers:
            self._layers[name] = self._new_layer(name, x.shape[1], width, size, stride)
        x = self._layers[name](x)
        return self._noted(name, torch.relu_(x) if rectify else x)

    def add(self, name: str, x: Any, y: Any) -> Any:
        return self._noted(name, torch.relu_(x + y))

    def pool(self, x: Any) -> Any:
        return functional.max_pool2d(x, 3, 2, 1)

    def enlarge(self, x: Any) -> Any:
        return functional.interpolate(x, scale_factor=2.0)

    def learn(
        self, draw: Callable[[], Sequence[np.ndarray]], loss: Loss, steps: int, rate: float, done: Callable[[], None]
    ) -> ConvNet:
        """By Muon for the hidden layers and AdamW for the rest, with a learning rate that rises and falls.

        Args:
            draw: gives a sample: a picture, and then what `loss` takes.
            rate: its peak, as a share of the usual.
            done: called after each step.
        """
        first, *hidden, last = self._layers.values()
        weights = [layer[0].weight for layer in hidden]
        rest = [*first.parameters(), *last.parameters(), *(each for layer in hidden for each in layer[1].parameters())]
        optimisers = (
            Muon(weights, rate * SETTINGS.muon_rate),
            torch.optim.AdamW(
                rest, rate * SETTINGS.adam_rate, (0.9, 0.99), weight_decay=SETTINGS.weight_decay, fused=True
            ),
        )
        schedules = [
            LambdaLR(each, lambda step: min((step + 1) / (steps * SETTINGS.warm_up + 1), 1 - step / steps))
            for each in optimisers
        ]
        torch.set_num_threads(min(torch.get_num_threads(), cores()))  # it does not know a container's quota
        self.train()
        for _ in range(steps):
            pictures, *answers = self._batch(draw, SETTINGS.batch_pixels)
            pictures = self._relit(pictures)
            if self._bends:
                pictures, answers[0] = bent(pictures, answers[0], self._random)
            self.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, enabled=_has_bfloat16()):
                outputs = forward(self, pictures, self._outputs)
            loss(outputs.float(), *answers).backward()
            nn.utils.clip_grad_norm_(self.parameters(), SETTINGS.longest_gradient)
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                schedule.step()
            done()
        return self._exported(draw)

    def _new_layer(self, name: str, inputs: int, width: int, size: int, stride: int) -> nn.Sequential:
        layer = nn.Sequential(nn.Conv2d(inputs, width, size, stride, size // 2, bias=name == "output"))
        if name != "output":
            layer.append(nn.BatchNorm2d(width).eval())
        if f"{name}.weight" in self._tensors:
            for prefix, module in zip((name, norm_of(name)), layer, strict=True):
                for key, value in module.state_dict().items():
                    if value.ndim:
                        value.copy_(torch.tensor(self._tensors[f"{prefix}.{key}"]))
        self.parts.append(layer)
        return layer

    def _batch(self, draw: Callable[[], Sequence[np.ndarray]], pixels: int) -> list[torch.Tensor]:
        samples = [draw()]
        samples += [draw() for _ in range(3 * pixels // samples[0][0].size)]
        pictures, *answers = map(np.array, zip(*samples, strict=True))
        arrays = pictures, *(each.astype(np.float32) for each in answers)
        return [torch.from_numpy(each).to(device()) for each in arrays]

    def _relit(self, pictures: torch.Tensor) -> torch.Tensor:
        """Standardised, and in another light."""
        x = pictures.permute(0, 3, 1, 2) / 255

        def noise(*shape: int) -> torch.Tensor:
            return torch.randn(len(x), *shape or (1, 1, 1), generator=self._random, device=x.device)

        mean = x.mean((1, 2, 3), keepdim=True)
        x = (mean + (x - mean) * (SETTINGS.contrast * noise()).exp()).clamp(1e-3, 1) ** (SETTINGS.gamma * noise()).exp()
        x = x * (SETTINGS.gain * noise() + SETTINGS.tint * noise(3, 1, 1)).exp()
        x = x + SETTINGS.noise * noise() * noise(1, *x.shape[2:])
        return ((255 * x.clamp(0, 1) - GREY) / CONTRAST).contiguous(memory_format=torch.channels_last)

    def _noted(self, name: str, x: torch.Tensor) -> torch.Tensor:
        if self._ranges is not None:
            self._ranges[name] = min(x.min().item(), 0.0), max(x.max().item(), 0.0)
        return x

    @torch.no_grad()
    def _exported(self, draw: Callable[[], Sequence[np.ndarray]]) -> ConvNet:
        ranges: dict[str, tuple[float, float]] = {}
        self._ranges = ranges
        forward(self.eval(), self._relit(self._batch(draw, 6 * SETTINGS.batch_pixels)[0]), self._outputs)
        self._ranges, layers = None, {}
        for name, (convolution, *norm) in self._layers.items():
            folded = nn.utils.fuse_conv_bn_eval(convolution, *norm) if norm else convolution
            layers[name] = Convolution(
                folded.weight.half().contiguous().cpu().numpy(), folded.bias.cpu().numpy().copy()
            )
        return ConvNet(layers, ranges)


def window_loss(cells: np.ndarray, heat_prior: np.ndarray) -> Loss:
    """Cross-entropy of the heats, the distance of the offsets near each landmark, and logistic loss for the rest."""
    places = torch.tensor(np.array([cells.real, cells.imag]), dtype=torch.float32, device=device())
    prior, count = torch.tensor(heat_prior, device=device()), len(heat_prior)

    def loss(outputs: torch.Tensor, points: torch.Tensor, weights: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
        heats, x, y, presence, whole = outputs.flatten(2).split([count] * 4 + [3], 1)
        heats = (heats + prior).log_softmax(2)
        odds = torch.cat([(presence * heats.detach().exp()).sum(2), whole.mean(2)], 1)
        ways = (points[..., None] - places) / STRIDE
        wanted = (-ways.square().sum(2) / (2 * SETTINGS.heat_spread**2)).softmax(2) * weights[..., None]
        misses = ((torch.stack([x, y], 2) - ways).square().sum(2) + 1e-3).sqrt()
        of_points = (wanted * (SETTINGS.offset_weight * misses - heats)).sum(2)
        of_odds = functional.binary_cross_entropy_with_logits(odds, answers.nan_to_num(), reduction="none")
        of_odds = of_odds * answers.isfinite()
        return (of_points + of_odds[:, :count]).mean() + of_odds[:, count:].sum(1).mean()

    return loss


def detector_loss(outputs: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
    """Logistic loss of the heat, and the absolute error of the rest near each centre."""
    outputs, heat = outputs.flatten(2), answers[:, :1]
    of_heat = functional.binary_cross_entropy_with_logits(outputs[:, :1], heat, reduction="sum")
    return (of_heat + (heat * ((outputs - answers)[:, 1:].square() + 1e-3).sqrt()).sum()) / (8 * len(outputs))
