import os

import pytest

from activeshape._core.files import replacing


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    (target := tmp_path / "marks.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(target) as draft:
        draft.write_text("new")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_private_file_stays_private(tmp_path):
    (target := tmp_path / "marks.csv").touch(0o600)
    with replacing(target) as draft:
        draft.write_text("new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)
