import importlib
import io
import pkgutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import activeshape as asm
from activeshape._core import storage


def test_every_kind_is_listed_with_the_module_that_defines_it():
    for module in pkgutil.walk_packages(asm.__path__, "activeshape."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    defined = {kind: part.__module__ for kind, part in storage._CLASSES.items()}
    assert {kind: module for kind, module in defined.items() if module.startswith("activeshape.")} == storage._MODULES


@pytest.mark.parametrize("kind", ["judge", "gabor profile", "scheme"])
def test_a_users_part_cannot_replace_a_built_in_one(kind):
    with pytest.raises(asm.ActiveShapeError, match=f"built-in '{kind}'"):
        asm.storable(kind)(type("Mine", (), {}))


def test_arrays_stored_by_columns_are_read_as_numpy_reads_them(tmp_path):
    original = Path(__file__).parent.parent / "fixtures" / "models-v1" / "cascade.asm"
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(tmp_path / "copy.asm", "w") as copy:
        copy.writestr("model.json", source.read("model.json"))
        for name in set(source.namelist()) - {"model.json"}:
            with copy.open(name, "w") as member:
                np.save(member, np.asfortranarray(np.load(io.BytesIO(source.read(name)))))
    copied = asm.load_model(tmp_path / "copy.asm")
    assert np.array_equal(copied.shape_model.mean, asm.load_model(original).shape_model.mean)
