"""`face68` from `face`: the same search, fit and score, with the 68 points read from the 76."""

import dataclasses

import numpy as np

import activeshape as asm
from activeshape.geometry import radius
from activeshape.geometry.shape_model import ShapeModel
from activeshape.learners.common.correction import learn_correction
from activeshape.model.readout import Readout
from activeshape.model.starts import Placement

NOISE = 0.002  # in radii, which sets the ridge. It is small, because neighbouring points of a fit err together
MODES = 30  # of the inner shape model, which only bends a shape towards its pins
EXACTLY = 1e3  # the weight of what a map must get right


def mixing(sources: np.ndarray, targets: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Weights from some shapes to others, by ridge regression. They add up to 1, and take `source` to `target`."""
    centres, sizes = sources.mean(1, keepdims=True), radius(sources)[:, None, None]
    inputs, wanted = (np.vstack(((each - centres) / sizes).swapaxes(1, 2)) for each in (sources, targets))
    given, needed = (EXACTLY * np.c_[each, np.ones(len(each))] for each in (source, target))
    gram = inputs.T @ inputs / len(inputs) + given @ given.T + NOISE**2 * np.eye(len(source))
    return np.ascontiguousarray(np.linalg.solve(gram, inputs.T @ wanted / len(inputs) + given @ needed.T).T)


def read_out(
    model: asm.Model, scheme: asm.Scheme, inner: np.ndarray, outer: np.ndarray, held: np.ndarray, found: np.ndarray
) -> asm.Model:
    """From the same faces' true shapes in both schemes, and the model's fits of those that were `held` out."""
    mean = model.shape_model.mean
    outward = mixing(inner, outer, np.zeros_like(mean), np.zeros((len(scheme), 2)))
    inward = mixing(outer, inner, outward @ mean, mean)  # so that a box gives both models the same start
    shape_model, found = ShapeModel.learn(outer), outward @ found
    own = model.shape_model
    main_modes = dataclasses.replace(own, modes=own.modes[:MODES], deviations=own.deviations[:MODES])
    return dataclasses.replace(
        model,
        scheme=scheme,
        shape_model=shape_model,
        placement=Placement(outward @ model.placement.in_box, model.placement.anchors),
        correction=learn_correction(shape_model.mean, found, outer[held]),
        readout=Readout(model.scheme, main_modes, model.placement, model.correction, outward, inward),
    )
