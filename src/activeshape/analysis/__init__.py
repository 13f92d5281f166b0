"""Numbers from landmarks: errors, evaluations and morphometrics."""

from . import metrics

__all__ = ["metrics"]
