"""What the points of a shape mean: their names, contours, mirror partners, and what is measured between them."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from .._core.limits import MAX_POINTS, MAX_SCHEME_BYTES
from .._core.storage import storable
from .._core.threads import one_blas_thread
from .measurement import Measurement, checked_measurements, definitions

BUILT_IN = ("muct76", "imm58", "ibug68", "bioid20", "isbi19", "spine68")
_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


@storable("scheme")
@dataclass(frozen=True, kw_only=True)
class Scheme:
    """The points of one kind of object. Wherever a point is given, its name does as well as its index.

    Attributes:
        names: one a point, all different.
        name: of the scheme itself.
        contours: chains of points; a closed one repeats its first point last.
        mirror: the point that each becomes in a mirrored image, or None if the object has no symmetry.
        pairs: the mirror partners that are known while others are not. A point on the midline is its own.
        reference: the two points whose distance errors are divided by.
        detector: the ready-made detector that finds the object, if there is one.
        measurements: given as in a scheme file, such as {"ab": {"distance": ["a", "b"]}}.
        semilandmarks: the points that have no place of their own along their contour, and may slide on it.
    """

    names: tuple[str, ...]
    name: str = ""
    contours: tuple[tuple[int, ...], ...] = ()
    mirror: tuple[int, ...] | None = None
    pairs: tuple[tuple[int, int], ...] = ()
    reference: tuple[int, int] | None = None
    detector: str | None = None
    measurements: tuple[Measurement, ...] = ()
    semilandmarks: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", _checked_names(self.names))
        if not isinstance(self.name, str):
            raise ActiveShapeError(f"expected text as the scheme's name, found {self.name!r:.40}")
        if self.detector not in (None, "face"):
            raise ActiveShapeError(f"expected 'face' or nothing as the detector, found {self.detector!r:.40}")
        contours = tuple(self._indices(contour, "a contour") for contour in _listed(self.contours, "contours"))
        if any(len(set(contour)) < 2 for contour in contours):
            raise ActiveShapeError("expected at least 2 points in every contour, found one with fewer")
        object.__setattr__(self, "contours", contours)
        if self.mirror is not None:
            mirror = self._indices(self.mirror, "mirror")
            if len(mirror) != len(self):
                raise ActiveShapeError(f"expected {len(self)} mirror partners, one a point, found {len(mirror)}")
            for point, partner in enumerate(mirror):
                if mirror[partner] != point:
                    chain = " -> ".join(self.names[i] for i in (point, partner, mirror[partner]))
                    raise ActiveShapeError(f"expected mirror partners to be mutual, found {chain}")
            object.__setattr__(self, "mirror", mirror)
        pairs = tuple(self._indices(pair, "a pair") for pair in _listed(self.pairs, "pairs"))
        if odd := [pair for pair in pairs if len(pair) != 2]:
            raise ActiveShapeError(f"expected 2 points in every pair, found {len(odd[0])}")
        object.__setattr__(self, "pairs", pairs)
        if self.reference is not None:
            reference = self._indices(self.reference, "reference")
            if len(reference) != 2 or reference[0] == reference[1]:
                raise ActiveShapeError(f"expected 2 different reference points, found {list(reference)!s:.40}")
            object.__setattr__(self, "reference", reference)
        object.__setattr__(self, "semilandmarks", tuple(sorted({*self._indices(self.semilandmarks, "semilandmarks")})))
        if self.semilandmarks and (loose := set(self.semilandmarks) - self.neighbours().keys()):
            name = self.names[min(loose)]
            raise ActiveShapeError(f"expected each semilandmark between two points of one contour, found {name!r}")
        object.__setattr__(self, "measurements", checked_measurements(self.measurements, self))
        for measurement in self.measurements:
            _check_name(measurement.name, "a measurement's name")

    def neighbours(self) -> dict[int, tuple[int, int]]:
        """For each point that is neither an end of a contour nor a junction, the points on either side of it."""
        linked: dict[int, set[int]] = {}
        for contour in self.contours:
            for a, b in pairwise(contour):
                linked.setdefault(a, set()).add(b)
                linked.setdefault(b, set()).add(a)
        return {point: (min(others), max(others)) for point, others in linked.items() if len(others) == 2}

    def measured_as(self, other: PathName | Scheme) -> Scheme:
        """These points with another scheme's measurements and semilandmarks, if it has any.

        Points pair by name, or in order if either side has only numbers. Numbers give way to the other's names.
        """
        given = Scheme.load(other)
        if self.is_numbered or given.is_numbered:
            if len(given) != len(self):
                raise ActiveShapeError(f"expected a scheme of the model's {len(self)} points, found {len(given)}")
            places: Sequence[Any] = range(len(self))
        else:
            places = given.names
        own = replace(self, names=given.names) if self.is_numbered else self
        measurements = tuple(
            each._replace(arguments=tuple(part if isinstance(part, str) else places[part] for part in each.arguments))
            for each in given.measurements
        )
        own = replace(own, measurements=measurements or own.measurements)
        if given.semilandmarks or (given.contours and not own.contours and len(given) == len(own)):
            contours = [[places[i] for i in contour] for contour in given.contours]
            own = replace(own, contours=contours, semilandmarks=[places[i] for i in given.semilandmarks])  # type: ignore[arg-type]
        return own

    def _indices(self, points: Any, what: str) -> tuple[int, ...]:
        return tuple(self.index(point) for point in _listed(points, what))

    def __len__(self) -> int:
        return len(self.names)

    @property
    def is_numbered(self) -> bool:
        """Whether the names are only numbers, which say no more than the order does."""
        return only_numbers(self.names)

    def index(self, point: str | int) -> int:
        """The index of a point given by name or by index (negative counts from the end)."""
        if isinstance(point, str) and point in self.names:
            return self.names.index(point)
        if isinstance(point, Integral) and -len(self) <= point < len(self):
            return int(point) % len(self)
        known = ", ".join(self.names[:6]) + (", ..." if len(self) > 6 else "")
        raise ActiveShapeError(f"expected a point's name ({known}) or an index below {len(self)}, found {point!r:.40}")

    def typed_index(self, text: str) -> int:
        """The index of a point as typed in a command: its name, or else its index."""
        text = text.strip()
        return self.index(int(text) if text not in self.names and only_numbers([text]) else text)

    @classmethod
    def numbered(cls, count: int) -> Scheme:
        """Points named 0, 1, 2 and so on."""
        check_point_count(count)
        return cls(names=tuple(map(str, range(count))))

    def to_dict(self) -> dict[str, Any]:
        """The content of a scheme file."""
        content = {field.name: getattr(self, field.name) for field in fields(self)}
        content["measurements"] = definitions(self.measurements)
        unused = [key for key in ("pairs", "measurements", "semilandmarks") if not content[key]]
        return json.loads(json.dumps({key: value for key, value in content.items() if key not in unused}))

    @classmethod
    def from_dict(cls, content: Any) -> Scheme:
        """The inverse of `to_dict`. Only `names` is required, or else `extends` with a built-in scheme's name."""
        if isinstance(content, dict) and "extends" in content:
            if (base := content["extends"]) not in BUILT_IN:
                raise ActiveShapeError(f"expected one of {', '.join(BUILT_IN)} to extend, found {base!r:.40}")
            content = cls.load(base).to_dict() | {key: value for key, value in content.items() if key != "extends"}
        if not isinstance(content, dict) or "names" not in content:
            raise ActiveShapeError(f'expected a scheme such as {{"names": ["tip", "base"]}}, found {content!r:.40}')
        keys = [field.name for field in fields(cls)]
        if unknown := [key for key in content if key not in keys]:
            raise ActiveShapeError(f"expected the keys {', '.join(keys)} in a scheme, found {unknown[0]!r:.40}")
        return cls(**content)

    @classmethod
    def load(cls, source: PathName | Scheme) -> Scheme:
        """A built-in scheme by name, or the one in a JSON file."""
        if isinstance(source, Scheme):
            return source
        path = Path(__file__).with_name("schemes") / f"{source}.json" if source in BUILT_IN else Path(source)
        try:
            with path.open("rb") as file:
                content = file.read(MAX_SCHEME_BYTES + 1)
            if len(content) > MAX_SCHEME_BYTES:
                raise ActiveShapeError(f"expected a scheme file of at most {MAX_SCHEME_BYTES:,} bytes, found more")
            return cls.from_dict(json.loads(content, object_pairs_hook=_each_key_once))
        except OSError as error:
            raise ActiveShapeError(
                f"{source}: expected a scheme file or one of {', '.join(BUILT_IN)}: {error.strerror}"
            ) from error
        except (ValueError, RecursionError) as error:
            raise ActiveShapeError(f"{source}: expected a scheme in JSON: {error}") from error
        except ActiveShapeError as error:
            raise ActiveShapeError(f"{source}: {error}") from error


def only_numbers(names: Iterable[str]) -> bool:
    """Whether every name is a whole number in the digits 0 to 9."""
    return all(name.isascii() and name.isdecimal() for name in names)


def check_point_count(count: int) -> None:
    """Refuse a shape with no points, or with more than the limit."""
    if not 1 <= count <= MAX_POINTS:
        raise ActiveShapeError(f"expected 1 to {MAX_POINTS:,} points a shape, found {count:,}")


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON itself would keep the last of two measurements with one name."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ActiveShapeError(f"expected each name once, found {key!r:.40} {count} times")
    return dict(pairs)


def _listed(values: Any, what: str) -> Sequence[Any]:
    if not isinstance(values, list | tuple | range | np.ndarray):
        raise ActiveShapeError(f"expected a list as {what}, found {values!r:.40}")
    return list(values)


def _check_name(name: Any, what: str) -> None:
    if not isinstance(name, str) or not name or name != name.strip() or _CONTROL.search(name):
        raise ActiveShapeError(f"expected printable, unpadded text as {what}, found {name!r:.40}")


def _checked_names(given: Any) -> tuple[str, ...]:
    names = _listed(given, "names")
    check_point_count(len(names))
    for name in names:
        _check_name(name, "a point's name")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ActiveShapeError(f"expected a different name for every point, found {name!r:.40} {count} times")
    return tuple(map(str, names))


@one_blas_thread
def propose_mirror(mean_shape: np.ndarray) -> tuple[int, ...] | None:
    """The mirror partners of an (n, 2) shape that is symmetric about a roughly vertical axis; None if it is not."""
    points = mean_shape - mean_shape.mean(0)
    size = np.sqrt((points**2).sum(1).mean())
    if not size > 0:
        return None
    z, itself = points @ (1, 1j) / size, np.arange(len(points))
    table, few = np.array([z.real, z.imag, -(abs(z) ** 2) / 2]), itself[:: len(z) // 16 + 1]

    def nearest(places: np.ndarray) -> np.ndarray:
        rows = np.column_stack([places.real, places.imag, np.ones(len(places))])
        return np.concatenate([(rows[at : at + 32] @ table).argmax(1) for at in range(0, len(rows), 32)])  # in cache

    best, least = None, 0.07  # RMS mismatch, in radii, above which the shape counts as asymmetric
    for turn in np.exp(1j * np.radians(np.arange(-40, 40.5, 0.5))):  # twice the tilt of the axis
        flipped = -z.conj() * turn
        if (nearest(flipped[nearest(flipped[few])]) != few).any():
            continue  # a few points rule out most axes
        partners = nearest(flipped)
        mismatch = np.sqrt((abs(flipped - z[partners]) ** 2).mean())
        if mismatch < least and (partners[partners] == itself).all() and (partners != itself).any():
            best, least = tuple(partners.tolist()), mismatch
    return best
