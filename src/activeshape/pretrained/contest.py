"""How `auto` chooses: each method is tested on the same held-out images, and the fastest of the best is kept."""

import sys
import timeit
from collections.abc import Callable, Mapping
from dataclasses import replace
from statistics import fmean

import numpy as np

from .._core.devices import INSTALL_TORCH, device, has_torch
from .._core.downloads import WeightsError
from .._core.errors import warn
from .._core.threads import cores
from ..learners.common.holdout import LOST, Checked
from ..learners.recipe import Contender, Groundwork
from ..model.model import Model
from ..model.record import MISMATCH

AS_GOOD = 1.05  # a faster method is kept if its cost is no more than this many times the least
GOOD_FOR_VIDEO = 2.0  # and follows objects through video in place of `pretrained` up to this many
# Little can be gained on a cascade that finds everything, with this mean error in radii and no more than this share of
# it from points that are far off. With very few points it has little to go by, and fails too seldom for a test to show.
EXACT, FAR_OFF = 0.04, 0.15
FEW_POINTS, EXACT_WITH_FEW = 5, 0.015
UNSEEN_FAILURES = 1.5  # so its cost then counts this many times
PLENTY = 1000  # shapes, which only the cascade has the time to learn from in full
CROWD = 4  # objects an image, which `pretrained` is too slow to search, and too coarse to tell apart
SPECK = 0.01  # a radius over the side of its image, under which `pretrained` takes many seconds to search one image
TERAFLOPS = {"network": 14, "pretrained": 8}  # a matrix product of this size takes about as long as the training


def best_method(groundwork: Groundwork, methods: Mapping[str, Callable[[], Contender]]) -> Model:
    """`methods` train the others, the faster at locating first."""
    cascade, examples = groundwork.model, groundwork.examples
    if reason := _reason_to_stop(groundwork):
        return _chosen(cascade, "cascade", f"{reason}.")
    unsuited = set() if has_torch() else {"network"}
    is_crowded = len(examples.dataset) >= CROWD * len(examples.dataset.by_image())
    if (is_crowded and has_torch()) or np.median(examples.sizes / np.sqrt(examples.image_sizes.prod(1))) < SPECK:
        unsuited.add("pretrained")
    remarks = (
        [] if has_torch() else [f"The method network may do better, above all on video. To get it, {INSTALL_TORCH}."]
    )
    if not (names := [name for name in methods if name not in unsuited]):
        return _chosen(cascade, "cascade", " ".join(["the objects are too small for pretrained.", *remarks]))
    print(
        f"Also training {' and '.join(names)}, which may do better than the cascade. This takes about "
        f"{_minutes(names)}. Ctrl-C keeps the best model so far.",
        file=sys.stderr,
    )
    contenders = {"cascade": Contender(Checked(cascade, groundwork.costs), lambda: cascade)}
    model = None
    try:
        for name in names:
            try:
                contenders[name] = methods[name]()
            except WeightsError as error:
                warn(f"the method {name} was not tried, though it may do better: {error}")
                remarks.append(f"The weights of the method {name} could not be had.")
        costs = _comparable(contenders)
        model = contenders[winner := _winner(costs, contenders)].finished()
        if winner == "pretrained" and costs.get("network", np.inf) <= GOOD_FOR_VIDEO * costs[winner]:
            model = replace(model, for_video=_chosen(contenders["network"].finished(), "network", "it is faster."))
    except KeyboardInterrupt:
        winner = _winner(costs := _comparable(contenders), contenders)
        model = model or contenders[winner].trial.model
        remarks.append("Training was stopped early.")
    if costs[winner] > AS_GOOD * min(costs.values()):
        remarks.insert(0, "The test has too few images to trust the lowest of them.")
    errors = ", ".join(f"{name} {each:.1%}" for name, each in costs.items())
    why = f"on held-out images, the errors were: {errors}. They count missed objects and wrong fits too."
    return _chosen(model, winner, " ".join([why if len(costs) > 1 else "no other method was trained.", *remarks]))


def _reason_to_stop(groundwork: Groundwork) -> str:
    record, errors = groundwork.model.training, groundwork.errors
    if record.held_out_relative is None:
        return "there are too few images to test another method on"
    if record.advice == MISMATCH:
        return "no method can learn from these labels"
    if record.shapes >= PLENTY and not record.advice:
        return "it does well on held-out images, and gains most from so many"
    errors = errors[:, np.isfinite(errors).any(0)]
    far_off = 1 - np.nanmean(np.minimum(errors, 3 * np.nanmedian(errors, 0))) / np.nanmean(errors)
    is_exact = record.held_out_relative <= (EXACT_WITH_FEW if len(groundwork.model.scheme) <= FEW_POINTS else EXACT)
    return "it does well on held-out images" if is_exact and far_off <= FAR_OFF and not record.advice else ""


def _comparable(contenders: Mapping[str, Contender]) -> dict[str, float]:
    """Each method's mean cost. The networks hold out fewer images, so they are set against the best other on those."""
    costs = {name: each.trial.costs for name, each in contenders.items()}
    best = min(
        (each for each in costs.values() if len(each) == len(costs["cascade"])), key=lambda each: fmean(each.values())
    )
    return {
        name: fmean(best.values()) * sum(each.values()) / sum(map(best.__getitem__, each))
        for name, each in costs.items()
    }


def _winner(costs: Mapping[str, float], contenders: Mapping[str, Contender]) -> str:
    """A rare failure may not show among a few objects, so each method is charged half of one (Jeffreys' prior).

    `pretrained` is so slow that it must also beat the networks by more than chance: the one-standard-error rule.
    """
    if len(contenders["cascade"].trial.model.scheme) <= FEW_POINTS:
        costs = {**costs, "cascade": UNSEEN_FAILURES * costs["cascade"]}
    costs = {name: cost + LOST / 2 / (len(contenders[name].trial.costs) + 1) for name, cost in costs.items()}
    winner = next(name for name, each in costs.items() if each <= AS_GOOD * min(costs.values()))
    if winner == "pretrained" and costs.get("network", np.inf) < costs["cascade"]:
        own, theirs = contenders[winner].trial.costs, contenders["network"].trial.costs
        leads = np.array([cost - own[i] for i, cost in theirs.items()])
        if costs["network"] - costs[winner] < leads.std() / np.sqrt(len(leads)):
            return "network"
    return winner


def _chosen(model: Model, method: str, why: str) -> Model:
    return replace(model, training=replace(model.training, method=method, choice=f"Chose {method}: {why}"))


def _minutes(names: list[str]) -> str:
    """From the speed of one matrix product on this machine."""
    square = np.ones((512, 512), np.float32)
    flops = 2 * len(square) ** 3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=5))
    minutes = round(sum(TERAFLOPS[name] for name in names) * 1e12 / flops / min(cores(), 4) ** 0.8 / 60)
    return f"{minutes} minutes" if minutes > 1 and device() == "cpu" else "a minute"
