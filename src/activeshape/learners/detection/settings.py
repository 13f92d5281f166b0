"""How the HOG detector is trained. A move is (log scale, angle, x, y), with the shift in radii."""

from dataclasses import dataclass

from .hog import SIDE


@dataclass(frozen=True)
class DetectorSettings:
    rotation: float = 30.0  # degrees either way, unless the examples show more
    any_angle_from: float = 90.0  # examples that spread over more than a half turn are taken to come at any angle
    turn_step: float = 20.0  # degrees between templates: each still answers to half of that
    grid_error: float = 0.1  # the deviation of the move from the nearest scanned pose to the object
    # The side and zoom of each window, and the deviation of the move that each of its corrections expects.
    corrections: tuple[tuple[int, float, tuple[float, ...]], ...] = ((SIDE, 1.0, (0.18, 0.1)), (11, 1.6, (0.06,)))
    ridge: float = 0.01  # a window has more numbers than a few images can give a covariance for
    # How many windows each estimate is made from: a floor, some for each example, and a cap on the time.
    least_windows: int = 400
    windows_an_example: int = 10
    most_windows: int = 5000
    most_failures: int = 12  # without a classifier, the object is often not among the first proposals

    # The classifier that tells the object from its look-alikes
    classifier_from: int = 200  # examples, from which it is worth its time
    off_object: float = 0.45  # a pose that needs a larger move than this is a look-alike
    hidden_units: int = 64
    steps: int = 500
    minibatch: int = 128  # of each class
    learning_rate: float = 5e-3
    weight_decay: float = 1.0  # strong, as it has far more weights than examples
    mixup: float = 0.7  # the most of a look-alike that is mixed into an object, which is met in stranger settings


SETTINGS = DetectorSettings()
