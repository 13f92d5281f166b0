"""How every method is tested while it trains. Penalties are in log odds, and lengths are in radii of the shape."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainingSettings:
    folds: int = 5
    largest_fold: int = 300  # a large set holds out one fold, and should learn from nearly all the rest

    # Each image costs a search, and it takes four times as many to halve the uncertainty of a figure.
    checked_images: int = 24
    failure_cost: float = 0.05  # small, since one failure among so few images may be chance

    # Out-of-fold searches: a few dozen give the confidence model hundreds of mistakes to learn from
    searches: int = 24
    examples_a_search: int = 16  # large sets take long to train anyway, and can afford more
    most_searches: int = 400
    mirrored_searches: int = 6  # enough to show whether one side always wins
    fits_an_object: int = 16  # later proposals are seldom right, or hard to tell wrong
    # The smallest sizes cost most of a scan. Only some searches search them, and the rest stop at this share of the
    # smaller objects' radius.
    thorough_every: int = 3
    smallest: float = 0.85
    rough: float = 40  # pixels a radius: finer stages do not change the score of a wrong fit

    # The prior
    least_spread: tuple[float, ...] = (0.1, 0.1, 0.04, 0.04)  # of a relative pose: photographs always differ
    best_of_many: float = 0.6  # the highest of a search's scores is a little too high
    most_elsewhere: float = 2.0  # a clear view of a rigid object stays ok with this penalty and the next
    most_another: float = 3.5

    # A model is poor if it finds less than this share of held-out objects, or passes either other limit
    good_found: float = 0.9
    good_wrong: float = 0.1
    good_error: float = 0.08


SETTINGS = TrainingSettings()
