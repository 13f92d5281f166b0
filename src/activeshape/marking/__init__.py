"""The marking tool: a project file in a folder of images, a page to edit it, and a model that learns from it."""

from .labels import read_project
from .store import PROJECT_FILE, is_project

__all__ = ["PROJECT_FILE", "is_project", "read_project"]
