"""How the method is trained. The values were chosen on validation cuts of the benchmarks' training sets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NetworkSettings:
    """Lengths are in radii of the shape unless they say otherwise, and random amounts are deviations."""

    # The work, in pixels of training windows. It does not grow with the number of images.
    window_pixels: float = 95e6
    detector_pixels: float = 30e6
    key_cost: float = 0.006  # the share of a window's time that each landmark adds
    last_share: float = 0.2  # as much again comes after the held-out check, with the held-out images too
    last_gain: float = 0.96  # what those steps leave of the error, since twice the steps leave about 0.85
    last_rate: float = 0.3  # of the first learning rate
    bfloat16_effort: float = 2  # on a CPU that has it, and so is over twice as fast
    gpu_effort: float = 4
    memory: float = 1e9  # bytes of pictures: of a larger set, only some images are used

    # Windows on objects
    sides: tuple[tuple[float, int], ...] = ((5, 96), (32, 128), (float("inf"), 144))  # in pixels, up to so many points
    margin: float = 0.35
    longest: tuple[float, float] = 2.5, 1.6  # a window's sides, one over the other: if it is upright, and if it turns
    least_lean: float = 12  # degrees: objects that lean less get upright windows
    keys: int = 96  # the most points that the network learns
    shift: float = 0.12
    growth: float = 0.1
    turn: float = 0.2  # radians
    upright_turn: float = 0.08
    skew: float = 0.05
    bend: float = 4  # pixels: the most that the elastic distortion deviates by, at knots so many pixels apart
    bend_spacing: int = 32
    most_bent_points: int = 32  # more are no limbs, and their spacing may tell look-alike parts apart
    rough_share: float = 0.2  # of windows, which are off by `rough` times as much, as after a poor start
    rough: float = 2.2
    # If the object has no way up, the detector may mistake its direction, and most often takes its tail for its head.
    any_turn_share: float = 0.05  # turned by up to a right angle
    reversed_share: float = 0.08  # which teach to tell that
    empty_share: float = 0.08  # which lie on no object
    mirrored_share: float = 0.06  # which teach the side, if the object has one
    # Few labelled images show objects that touch. So another is pasted in with this chance, and then again. The
    # second chance is for objects that head anywhere, or that come several to an image.
    neighbour_shares: tuple[float, float] = 0.15, 0.4
    neighbour_distances: tuple[float, float] = 1.0, 2.4
    neighbour_growth: float = 0.15
    neighbour_contrast: float = 0.25
    most_rarity: float = 3  # a shape is drawn more often the further it is from the mean, up to so many times
    guess_weight: float = 0.2  # in the loss, of a missing point's likeliest place
    prior_spread: float = 0.3  # added to each landmark's own

    # Windows for the detector
    detector_side: int = 80  # pixels
    detector_radii: tuple[float, float] = 8, 12  # pixels: the least and the most
    detector_growth: float = 0.2
    near_share: float = 0.7  # which lie near an object
    centre_spread: float = 0.35
    detector_doubt: float = 1.0

    # Changes of light
    contrast: float = 0.15
    gamma: float = 0.2
    gain: float = 0.1
    tint: float = 0.04
    noise: float = 0.012

    # Optimisation
    batch_pixels: int = 110_000
    muon_rate: float = 0.05
    adam_rate: float = 4e-3
    weight_decay: float = 0.05
    warm_up: float = 0.08  # as a share of the steps
    longest_gradient: float = 3
    heat_spread: float = 0.6  # cells
    offset_weight: float = 3  # in the loss, against the heats'

    # Calibration
    trials: int = 240  # windows on held-out images
    penalty: float = 1.0  # on the weights of the score
    sided: float = 0.9  # an object has sides if the network tells so many of its mirror images from it
    rounding_loss: float = 0.02  # the share of the error that 8 bits may add


SETTINGS = NetworkSettings()
