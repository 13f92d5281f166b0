"""How the method is trained. The values were chosen on validation cuts of the benchmarks' training sets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PretrainedSettings:
    """Lengths are in tokens unless they say otherwise, and random amounts are deviations."""

    taps: tuple[int, ...] = (3, 6, 9)  # early blocks know where within its patch a thing is; the last three add nothing

    # Windows around objects
    tokens: int = 400  # more windows of fewer tokens do worse in the same time
    margin: float = 0.16
    slack: float = 0.008  # so little that two windows are nearly always pooled
    keys: int = 64  # the most points that the head learns; the shape model fills in the rest
    windows: int = 190  # for one example,
    windows_exponent: float = 0.15  # growing as this power of their number,
    most_windows: int = 600  # up to here
    point_noise: float = 0.07  # in radii, of the shape that a window is laid around: it must not give the points away
    shift: float = 0.04  # as a share of the window's side
    growth: float = 0.1
    turn: float = 0.15  # radians
    skew: float = 0.04
    rough_share: float = 0.15  # of windows, which are off by `rough` times as much, as after a poor start
    rough: float = 2.5
    stray_share: float = 0.5  # which leave out the absent points, as a fit may put those anywhere
    empty_share: float = 0.08  # which lie on no object
    gamma: float = 0.2
    tint: float = 0.05

    # Windows on whole images
    detector_side: int = 24
    detector_keys: int = 16
    detector_windows: float = 0.55  # for each window around an object
    # How many windows lie along one picture, and the share of windows that do so. Small ones show small objects.
    mosaics: tuple[tuple[int, float], ...] = ((1, 0.38), (2, 0.38), (3, 0.24))
    detector_growth: float = 0.25
    least_radius: float = 0.8  # no object is shrunk further

    # The projection
    components: int = 192
    slopes: int = 64
    whitening: float = 0.3  # this share of the mean variance is added to each component's
    sample: int = 6000  # tokens

    # The head
    hidden_units: int = 192
    steps: int = 800  # twice as many gain 1%, and less than averaging it with the heads of the folds
    fold_steps: int = 500  # of the heads that only test it
    batch: int = 384  # tokens
    background: float = 0.45  # how often a token far from every landmark is drawn, over the mean of the rest
    learning_rate: float = 6e-3
    weight_decay: float = 0.8
    warm_up: int = 30
    dropout: float = 0.2
    heat_spread: float = 0.5
    vector_spread: float = 0.55
    vector_weight: float = 1.5  # in the loss, against the heats'
    centre_weight: float = 0.5
    loss_smoothing: float = 0.003  # squared errors under which the distance turns quadratic

    # Learning the blend weights
    searches: int = 24  # held-out images
    trials: int = 128  # held-out windows

    # The confidence model
    lone_fading: float = 0.3  # one image supports its own points far better than another will: down to this share
    penalty: float = 0.3  # on the weights of the score
    handed_lead: float = 0.3  # the share of its support that an object loses in the mirror, if it has a side
    loose: float = 0.2  # if the points follow the shape model less than this, a tracker does not use it either
    prior_share: float = 0.5  # of the cascade's doubt of a second object or an odd place: tokens are seldom fooled


SETTINGS = PretrainedSettings()
