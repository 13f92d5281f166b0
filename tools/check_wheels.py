"""Check that `pip install .` needs no compiler on other systems: python tools/check_wheels.py [--extras heic tiff]

For each system and Python it downloads the wheels. That is not enough, as pip prefers a newer source archive to an
older wheel. So it also checks that the requirements admit no such archive.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from packaging.metadata import Metadata
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

PROJECT = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
SHOWN = ("numba", "av", "onnx", "onnxruntime")


def system(tags: list[str], name: str, machine: str, release: str) -> tuple[list[str], dict[str, str]]:
    """The tags of the wheels that a system takes, and what environment markers see there."""
    return tags, {
        "os_name": "nt" if name == "Windows" else "posix",
        "sys_platform": "win32" if name == "Windows" else name.lower(),
        "platform_system": name,
        "platform_machine": machine,
        "platform_release": release,
    }


SYSTEMS = {
    "macos14-arm64": system(["macosx_14_0_arm64"], "Darwin", "arm64", "23.6.0"),
    "macos15-arm64": system(["macosx_15_0_arm64"], "Darwin", "arm64", "24.6.0"),
    "windows-x86_64": system(["win_amd64"], "Windows", "AMD64", "10"),
    **{
        f"linux-{machine}": system(
            [f"manylinux2014_{machine}", *(f"manylinux_2_{glibc}_{machine}" for glibc in range(17, 29))],
            "Linux",
            machine,
            "6.8.0-45-generic",
        )
        for machine in ("x86_64", "aarch64")
    },
}


def pip(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, "-m", "pip", *arguments], capture_output=True, text=True)


def applying(requirements: Iterable[Requirement], environment: dict[str, str], extras: Iterable[str] = ()) -> set[str]:
    """Those that hold on a system, without their markers, which pip would evaluate for this machine."""
    return {
        str(each).partition(";")[0]
        for each in requirements
        if not each.marker or any(each.marker.evaluate(environment | {"extra": extra}) for extra in ("", *extras))
    }


def downloaded(requirements: set[str], tags: list[str], python: str) -> dict[str, Metadata]:
    """The wheels that pip takes when it may take nothing else."""
    wheels = {}
    with tempfile.TemporaryDirectory() as folder:
        options = "--only-binary=:all:", f"--python-version={python}", *(f"--platform={tag}" for tag in tags)
        if (done := pip("download", "--dest", folder, *options, *sorted(requirements))).returncode:
            raise LookupError(done.stderr.strip().splitlines()[-1])
        for path in Path(folder).iterdir():
            with zipfile.ZipFile(path) as wheel:
                (name,) = (name for name in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
                metadata = Metadata.from_email(wheel.read(name), validate=False)
            wheels[canonicalize_name(metadata.name)] = metadata
    return wheels


@cache
def source_versions(name: str, python: str) -> list[Version]:
    """Those that pip would take on any system: with a source archive, or a wheel of pure Python."""
    done = pip("index", "versions", name, "--platform=any", f"--python-version={python}")
    if listed := re.search("Available versions: (.*)", done.stdout):
        return [Version(version) for version in listed[1].split(", ") if re.fullmatch(r"[\d.]+(post\d+)?", version)]
    if "No matching distribution" not in done.stderr:
        raise LookupError(done.stderr.strip())
    return []


def check(name: str, python: str, extras: list[str]) -> str:
    """The versions that are chosen. Raises LookupError if anything would have to be built."""
    tags, environment = SYSTEMS[name]
    environment = environment | {"python_version": python, "python_full_version": f"{python}.0"}
    own = PROJECT["dependencies"] + [line for extra in extras for line in PROJECT["optional-dependencies"][extra]]
    needed = applying(map(Requirement, own), environment)
    wheels: dict[str, Metadata] = {}
    # Again if a wheel needs something only on that system.
    while not {canonicalize_name(Requirement(line).name) for line in needed} <= wheels.keys():
        wheels = downloaded(needed, tags, python)
        for package, wheel in wheels.items():
            wanted = [extra for each in named(package, needed) for extra in each.extras]
            needed |= applying(wheel.requires_dist or (), environment, wanted)
    built = []
    for package, wheel in wheels.items():
        bounds = [each.specifier for each in named(package, needed)]
        admitted = [version for version in source_versions(package, python) if all(version in b for b in bounds)]
        if admitted and max(admitted) > wheel.version:
            built.append(f"{package} {max(admitted)} (the last wheel is {wheel.version})")
    if built:
        raise LookupError(f"pip would build {', '.join(built)}")
    return ", ".join(f"{package} {wheels[package].version}" for package in SHOWN)


def named(package: str, lines: set[str]) -> list[Requirement]:
    return [each for each in map(Requirement, lines) if canonicalize_name(each.name) == package]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--pythons", nargs="+", default=["3.14"])
    parser.add_argument("--extras", nargs="+", choices=PROJECT["optional-dependencies"], default=[])
    options, status = parser.parse_args(), 0
    for python in options.pythons:
        for name in options.systems:
            try:
                print(f"{name}, Python {python}: {check(name, python, options.extras)}", flush=True)
            except LookupError as error:
                print(f"{name}, Python {python}: FAILED: {error}", flush=True)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
