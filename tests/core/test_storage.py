import io
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np

import activeshape as asm


def test_every_part_of_the_package_can_be_loaded_by_a_fresh_process():
    script = """
import importlib, pkgutil, activeshape
from activeshape import model, storage
for module in storage._OPTIONAL_MODULES:
    importlib.import_module(module, "activeshape")
loadable = set(storage._CLASSES)
for package in "profiles", "stages", "methods":
    for module in pkgutil.iter_modules([f"{activeshape.__path__[0]}/{package}"]):
        importlib.import_module(f"activeshape.{package}.{module.name}")
print(sorted(set(storage._CLASSES) - loadable))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_arrays_stored_by_columns_are_read_as_numpy_reads_them(tmp_path):
    original = Path(__file__).parent.parent / "fixtures" / "models-v1" / "cascade.asm"
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(tmp_path / "copy.asm", "w") as copy:
        copy.writestr("model.json", source.read("model.json"))
        for name in set(source.namelist()) - {"model.json"}:
            with copy.open(name, "w") as member:
                np.save(member, np.asfortranarray(np.load(io.BytesIO(source.read(name)))))
    copied = asm.load_model(tmp_path / "copy.asm")
    assert np.array_equal(copied.shape_model.mean, asm.load_model(original).shape_model.mean)
