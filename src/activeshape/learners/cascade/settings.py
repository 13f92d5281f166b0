"""How the cascade is trained. The values were chosen on validation cuts of the benchmarks' training sets."""

from dataclasses import dataclass
from typing import NamedTuple


class Detail(NamedTuple):
    """How closely a shape of up to `points` points is looked at."""

    points: float
    patch: int
    coefficients: int
    finest: int


@dataclass(frozen=True)
class CascadeSettings:
    """Lengths are in radii of the shape, resolutions in pixels per radius, and random amounts are deviations."""

    # Stages
    resolutions: tuple[int, ...] = (7, 10, 14, 20, 28, 40, 56, 80, 112, 160)  # two to an octave
    least_finest: int = 28  # even small objects gain from being read this finely
    oversampling: float = 1.2  # stages finer than this many times the images see nothing new
    widest_patch: float = 1.75  # of the first stage: wide enough to catch a poor start
    # With few points there is time for a larger patch at each. They need it, because they have few neighbours.
    details: tuple[Detail, ...] = (Detail(24, 20, 15, 160), Detail(60, 16, 15, 112), Detail(float("inf"), 12, 10, 56))
    # The last linear stages err independently, so going part of the way averages them.
    averaged_stages: int = 3
    least_stride: float = 0.5
    scarce_stride: float = 0.45  # added in full up to `scarce_images`, whose stages make short moves anyway
    scarce_images: int = 6

    # Ridge penalties: a floor, and a part that falls as one over the number of images
    ridge_floor: float = 0.04
    local_ridge: float = 8.0
    joint_ridge: float = 4.0
    plenty_images: int = 500  # past this, the penalties fall no further
    joint_ridge_points: int = 40  # fewer points have fewer inputs, and need proportionally less

    # Practice fits
    batch: int = 2048  # described at once, which bounds the memory
    fits_an_example: int = 30
    least_fits: int = 1000
    covered_share: float = 0.1  # so that a hidden part does not drag the rest
    stretch: float = 0.08  # imitates another viewpoint
    patch_turn: float = 0.07  # radians, and the same fraction in scale: a part is never posed quite as the whole
    start_warp: float = 0.03
    most_variation: float = 0.15  # a cap, because a freely moving part would make the starts too poor
    # In the stage's pixels. A move beyond the patch cannot be learned, and would dominate the least-squares fit.
    longest_move: float = 10.0
    # Error that is added after each stage. Without it, later stages would see far smaller errors than new images give
    fresh_error: float = 1.0  # the share of what another fit still errs by
    longest_fresh: float = 7.0  # in the stage's pixels, so that a lost fit's error does not spoil another
    fresh_warp: float = 0.7  # in the stage's pixels
    fresh_variation: float = 6.0  # in the stage's pixels for each radius that the examples vary by
    # The shape that a stage is shown is bent, or it would learn to allow the training shapes alone.
    novelty: float = 25.0
    novelty_exponent: float = 1.1  # of a point's number of neighbours: a lone one gains little from the shape
    least_variation: float = 0.02  # for one example, which shows none
    most_novelty: float = 0.1  # of variation: with more, the shape would count for nothing

    # The network
    network_from: int = 400  # examples; with fewer, linear regression does as well
    network_fits_an_example: int = 8
    network_batches: tuple[int, int] = (3, 11)  # the fewest that it learns from, and the most that are worth the time
    codes: int = 8  # for each point: one vector of the kernels
    hidden_units: int = 128
    minibatch: int = 128
    epochs: int = 2  # over each batch: describing it costs more than learning from it
    learning_rate: float = 5e-3
    rate_factors: tuple[float, ...] = (4, 1, 2)  # of the local, hidden and output layers
    weight_decay: float = 0.1
    warm_up: int = 15  # steps, since each stage begins from the last one's weights
    inherited: float = 0.5  # the share of the last stage's correction that the next begins with
    loss_smoothing: float = 0.2  # squared usual errors under which the distance turns quadratic


SETTINGS = CascadeSettings()
