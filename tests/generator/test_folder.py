"""Generated files are written all or none, and nothing else is harmed."""

import errno
import json
import signal
from pathlib import Path

import pytest

from tallyproof.errors import InputError
from tallyproof.generator.folder import MANIFEST, write_folder

OLD = {"same": b"1", "sub/changed": b"2", "sub/dropped": b"3"}
NEW = {"same": b"1", "sub/changed": b"two", "deep/er/added": b"4"}


def tree(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def files(folder):
    return {name: data for name, data in tree(folder).items() if data and name != MANIFEST}


@pytest.fixture
def folder(tmp_path):
    write_folder(tmp_path / "out", OLD, "old")
    return tmp_path / "out"


def test_only_what_was_generated_is_replaced_or_removed(folder):
    (folder / "sub" / "notes").write_bytes(b"mine")
    untouched = (folder / "same").stat()
    assert write_folder(folder, NEW, "new") == []
    assert files(folder) == {**NEW, "sub/notes": b"mine"}
    assert (folder / "same").stat().st_ino == untouched.st_ino


def test_an_edited_file_that_is_no_longer_generated_stays(folder):
    (folder / "sub" / "dropped").write_bytes(b"mine")
    assert write_folder(folder, NEW, "new") == ["sub/dropped"]
    assert files(folder) == {**NEW, "sub/dropped": b"mine"}


def test_a_deleted_file_comes_back(folder):
    (folder / "same").unlink()
    write_folder(folder, OLD, "old")
    assert files(folder) == OLD


def link_elsewhere(folder):
    (folder.parent / "elsewhere").mkdir()
    (folder / "deep").symlink_to(folder.parent / "elsewhere")


def list_a_file_outside(folder):
    manifest = json.loads((folder / MANIFEST).read_text())
    manifest["files"]["../outside"] = manifest["files"]["same"]
    (folder / MANIFEST).write_text(json.dumps(manifest))
    (folder.parent / "outside").write_bytes(OLD["same"])


@pytest.mark.parametrize(
    ("meddle", "cause"),
    [
        (lambda out: (out / "same").write_text("mine"), "same was changed"),
        (lambda out: (out / MANIFEST).unlink(), "changed is in the way"),
        (lambda out: (out / MANIFEST).write_text('{"name": "app"}'), "did not write this"),
        (lambda out: (out / "deep").write_text("mine"), "added is in the way"),
        (lambda out: (out / "deep/er/added").mkdir(parents=True), "added is in the way"),
        (link_elsewhere, "added is in the way"),
        (list_a_file_outside, "not a path inside"),
    ],
)
def test_nothing_changes_if_someone_elses_file_would_be_lost(folder, meddle, cause):
    meddle(folder)
    before = tree(folder.parent)
    with pytest.raises(InputError, match=cause):
        write_folder(folder, NEW, "new")
    assert tree(folder.parent) == before


def full_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def interrupt():
    signal.raise_signal(signal.SIGINT)


@pytest.fixture
def interruptible():
    """A background job inherits SIGINT ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("mishap", [full_disk, interrupt])
@pytest.mark.parametrize("earlier", [True, False])
def test_a_mishap_at_any_point_leaves_all_or_none(mishap, earlier, tmp_path, monkeypatch):
    write_folder(tmp_path / "whole" / "out", NEW, "new")
    countdown = [-1]

    def failing(real):
        def call(*arguments, **options):
            countdown[0] -= 1
            if countdown[0] == 0:
                mishap()
            return real(*arguments, **options)

        return call

    for name in "write_bytes", "rename", "mkdir":
        monkeypatch.setattr(Path, name, failing(getattr(Path, name)))
    for point in range(1, 100):
        parent = tmp_path / str(point)
        parent.mkdir()
        if earlier:
            write_folder(parent / "out", OLD, "old")
        before, countdown[0] = tree(parent), point
        try:
            write_folder(parent / "out", NEW, "new")
        except InputError as error:
            assert "No space left" in str(error) and tree(parent) == before
        except KeyboardInterrupt:
            assert tree(parent) in (before, tree(tmp_path / "whole"))
        else:
            break
    assert countdown[0] > 0 and point > 6
