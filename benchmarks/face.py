"""The bundled model: its error on sets that it has not seen, and how near its fit comes to the processor's limits."""

import timeit
from itertools import compress

import numpy as np
from annotated import load
from peer_cases import EYE_CORNERS, NINE, nine
from threadpoolctl import threadpool_limits

import activeshape as asm

# Operations for each pixel: its place and interpolation, its gradient, and 4 for each of 8 channels.
PER_PIXEL = 17 + 13 + 32


def print_errors(model):
    print("| Test set, given the box | Faces | Mean error | Median | Ok |\n|---|--:|--:|--:|--:|")
    for name in "muct", "bioid", "300w":
        faces = load(name, "test")
        fits = [model.fit(faces.image(i), box=box) for i, box in enumerate(faces.boxes)]
        found = np.array([[fit[point] for point in NINE] for fit in fits])
        errors = asm.metrics.relative_errors(found, nine(faces), EYE_CORNERS)
        ok = np.mean([fit.ok for fit in fits])
        print(f"| {name} | {len(faces)} | {errors.mean():.2%} | {np.median(errors):.2%} | {ok:.1%} |")


def operations(profile):
    """Of describing the mean shape, with a multiply-add counted as two."""
    count, span = len(profile.mean), profile.size + 1
    pixels = min((np.ptp(profile.mean, axis=0) * profile.resolution + span + 2).prod(), count * (span + 2) ** 2)
    frequencies = 4 if profile.coefficients <= 10 else 5
    return PER_PIXEL * pixels + 2 * 8 * count * span * (span * frequencies + profile.coefficients)


def print_limits(model):
    faces = load("bioid", "test").subset(range(200))
    cases = [(faces.image(i), box) for i, box in enumerate(faces.boxes)]
    seconds = np.median([timeit.timeit(lambda case=case: model.fit(*case), number=1) for case in cases])
    runs = [np.diff(model.fit(*case, keep_steps=True).steps, axis=0).any((1, 2)) for case in cases]
    stages = list(compress(model.stages, sorted(runs, key=sum)[len(runs) // 2]))  # those that a usual fit does not skip
    maps = [
        *model.confidence_model.regressors,
        *(part for stage in stages for part in (stage.local, stage.hidden, stage.output)),
    ]
    profiles = [*model.confidence_model.profiles, *(stage.profile for stage in stages)]
    work = sum(map(operations, profiles)) + sum(2 * part.weights.size for part in maps)
    traffic = sum(part.weights.nbytes for part in maps) + cases[0][0].nbytes

    square, block = np.ones((1000, 1000), np.float32), np.ones(traffic // 4, np.float32)
    peak = 2e9 / min(timeit.repeat(lambda: square @ square, number=1, repeat=20))
    bandwidth = traffic / min(timeit.repeat(lambda: block @ block, number=1, repeat=200))
    print(f"\n| A fit of {1000 * seconds:.2f} ms | Needs | The core's peak | Share of the time |\n|---|--:|--:|--:|")
    for name, need, rate, unit in ("Arithmetic", work, peak, "FLOP"), ("Weights and pixels", traffic, bandwidth, "B"):
        print(f"| {name} | {need / 1e6:.1f} M{unit} | {rate / 1e9:.0f} G{unit}/s | {need / rate / seconds:.0%} |")


def main():
    with threadpool_limits(1):
        print_errors(asm.load_model("face"))
        print_limits(asm.load_model("face"))


if __name__ == "__main__":
    main()
