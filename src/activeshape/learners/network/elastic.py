"""Elastic distortion of training windows. It stands for the poses of limbs that a few labelled images lack.

References:
    Simard, Steinkraus and Platt (2003), "Best practices for convolutional neural networks applied to visual document
    analysis".
"""

import torch
from torch.nn import functional

from .settings import SETTINGS

ITERATIONS = 5  # to find where a point goes, since the field says where each pixel comes from


def bent(pictures: torch.Tensor, points: torch.Tensor, random: torch.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """(count, 3, height, width) pictures and their (count, n, 2) points from the centre, moved by smooth fields."""
    (count, _, height, width), device = pictures.shape, pictures.device
    knots = (round(side / SETTINGS.bend_spacing) + 1 for side in (height, width))
    moves = torch.randn(count, 2, *knots, generator=random, device=device)
    moves *= SETTINGS.bend * torch.rand(count, 1, 1, 1, generator=random, device=device)
    # Cubic interpolation is slow, so it stops at a quarter of the size, and linear goes on from there.
    field = functional.interpolate(moves, (height // 4, width // 4), mode="bicubic", align_corners=True)
    half = torch.tensor([width - 1, height - 1], device=device) / 2

    def at(places: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        return functional.grid_sample(values, (places / half).clamp(-1, 1), align_corners=True)

    moved = points
    for _ in range(ITERATIONS):
        moved = points - at(moved[:, None], field)[:, :, 0].mT
    axes = (torch.arange(side, device=device) - (side - 1) / 2 for side in (width, height))
    sources = functional.interpolate(field, (height, width), mode="bilinear", align_corners=True)
    sources += torch.stack(torch.meshgrid(*axes, indexing="xy"))
    return at(sources.permute(0, 2, 3, 1), pictures).contiguous(memory_format=torch.channels_last), moved
