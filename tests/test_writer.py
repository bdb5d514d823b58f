"""The writer that `fix`, `infer --write` and `init` share."""

import os
import resource
import signal
import stat

import pytest

from diffproof.errors import DiffproofError
from diffproof.source import writer
from diffproof.source.writer import Replacement, write_files


@pytest.fixture
def place(tmp_path):
    """Has a plain file, and one with a second name."""
    place = tmp_path / "place"
    place.mkdir()
    for name in ("plain", "linked"):
        (place / name).write_bytes(b"old text")
    os.link(place / "linked", place / "twin")
    return place


def contents(place):
    return {file.name: file.read_bytes() for file in place.iterdir()}


def replacing(place, new, *names):
    return [Replacement(place / name, name, b"old text", new) for name in names]


def metadata(file):
    status = file.stat()
    attributes = {name: os.getxattr(file, name) for name in os.listxattr(file)}
    return status.st_uid, status.st_gid, status.st_mode, status.st_nlink, attributes


@pytest.mark.parametrize("new", [b"less", b"a good deal more"])
def test_only_the_bytes_change(place, new):
    files = [place / "plain", place / "linked"]
    for file in files:
        if os.geteuid() == 0:
            os.chown(file, 1234, 4321)
        file.chmod(0o2751)
        try:
            os.setxattr(file, "user.origin", b"mine")
        except OSError:  # Not every file system has them.
            continue
    (place / "alias").symlink_to("plain")
    before = list(map(metadata, files))
    write_files(replacing(place, new, "alias", "linked"))
    assert contents(place) == dict.fromkeys(["plain", "alias", "linked", "twin"], new)
    assert list(map(metadata, files)) == before
    assert (place / "alias").is_symlink()


def test_a_new_file_gets_the_usual_mode_and_never_replaces_another(place):
    write_files([Replacement(place / "fresh", "fresh", None, b"new")])
    modes = {stat.S_IMODE((place / name).stat().st_mode) for name in ("fresh", "plain")}
    assert len(modes) == 1
    with pytest.raises(DiffproofError, match="fresh changed"):
        write_files([Replacement(place / "fresh", "fresh", None, b"newer")])
    assert contents(place)["fresh"] == b"new"


def test_no_room_for_one_file_leaves_all_as_they_were(place):
    before, limits = contents(place), resource.getrlimit(resource.RLIMIT_FSIZE)
    large = [*replacing(place, b"new", "plain"), *replacing(place, b"x" * 5000, "linked")]
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            write_files(large)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(place) == before


@pytest.mark.parametrize("lasts", [False, True])
def test_a_write_that_fails_halfway_is_undone_or_leaves_a_backup(place, monkeypatch, lasts):
    before, overwrite = contents(place), writer._overwrite

    def fail_halfway(file, content):
        if not lasts:
            monkeypatch.setattr(writer, "_overwrite", overwrite)
        file.write_bytes(content[:2])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(writer, "_overwrite", fail_halfway)
    with pytest.raises(DiffproofError if lasts else OSError, match="No space") as failure:
        write_files(replacing(place, b"new", "plain", "linked"))
    if lasts:
        [backup] = place.glob("*-backup")
        assert backup.name in str(failure.value)
        assert backup.read_bytes() == contents(place)["plain"] == b"old text"
    else:
        assert contents(place) == before


def test_an_interrupt_waits_until_every_file_is_written(place, monkeypatch):
    overwrite = writer._overwrite

    def interrupted(file, content):
        signal.raise_signal(signal.SIGINT)
        overwrite(file, content)

    monkeypatch.setattr(writer, "_overwrite", interrupted)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            write_files(replacing(place, b"new", "linked", "plain"))
    finally:
        signal.signal(signal.SIGINT, handler)
    assert contents(place) == dict.fromkeys(["plain", "linked", "twin"], b"new")


def test_two_names_of_one_file_must_get_the_same_content(place):
    before = contents(place)
    with pytest.raises(DiffproofError, match="twin changed"):
        write_files([*replacing(place, b"this", "linked"), *replacing(place, b"that", "twin")])
    assert contents(place) == before
    write_files(replacing(place, b"this", "linked", "twin"))
    assert contents(place)["twin"] == b"this"
