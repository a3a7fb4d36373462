"""Replacing a user's file with its owner, mode and links intact."""

import os
import stat
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tagloom import TagloomError
from tagloom.keywords.saving import check, save

NOBODY, OTHER = 65534, 12345
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and links")
as_root = pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs to change owners")


@pytest.fixture
def root():
    """A collection with one photo, which other users can reach as they cannot `tmp_path`."""
    with tempfile.TemporaryDirectory() as parent:
        (folder := Path(parent, "photos")).mkdir()
        Path(parent).chmod(0o755)
        folder.chmod(0o777)
        (folder / "a.jpg").write_bytes(b"old")
        yield folder


@contextmanager
def as_nobody():
    os.setegid(NOBODY)
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)


def access(path):
    return path.stat().st_uid, path.stat().st_gid, stat.S_IMODE(path.stat().st_mode)


def assert_refused(root, file, photo, reason):
    before = sorted(root.parent.rglob("*")), (root / file).read_bytes()
    with pytest.raises(TagloomError, match=reason):
        check(root, file, photo)
    for content in b"new", None:
        with pytest.raises(TagloomError, match=reason):
            save(root, file, content, photo)
    assert (sorted(root.parent.rglob("*")), (root / file).read_bytes()) == before


@pytest.mark.parametrize("has_chown", [True, False])
def test_create_replace_and_delete(root, has_chown, monkeypatch):
    if not has_chown:
        for name in "chown", "fchown", "geteuid", "getegid", "fchmod":
            monkeypatch.delattr(os, name, raising=False)
    monkeypatch.setattr(os, "fsync", (synced := []).append)
    check(root, "a.xmp", "a.jpg")
    assert not (root / "a.xmp").exists()
    for syncs, content in enumerate([b"one\n", b"two\n"]):
        save(root, "a.xmp", content, "a.jpg")
        assert ((root / "a.xmp").read_bytes(), len(synced)) == (content, syncs)
    for _ in range(2):
        save(root, "a.xmp", None, "a.jpg")
    assert list(root.iterdir()) == [root / "a.jpg"]


@as_root
def test_a_replaced_file_keeps_all_but_its_time(root):
    os.chown(path := root / "a.jpg", NOBODY, OTHER)
    path.chmod(0o640)
    os.utime(path, (1, 1))
    save(root, "a.jpg", b"new", None)
    assert access(path) == (NOBODY, OTHER, 0o640)
    assert path.stat().st_mtime > 1


def test_extended_attributes_are_kept(root):
    try:
        os.setxattr(root / "a.jpg", "user.xdg.tags", b"red")
    except AttributeError, OSError:
        pytest.skip("needs extended attributes")
    save(root, "a.jpg", b"new", None)
    assert os.getxattr(root / "a.jpg", "user.xdg.tags") == b"red"


@posix
@pytest.mark.parametrize(
    ("mode", "expected"), [(0o600, 0o600), (0o440, 0o640), (0o755, 0o644), (0o664, 0o664)]
)
def test_a_new_sidecar_has_its_photos_mode(root, mode, expected, monkeypatch):
    (root / "a.jpg").chmod(mode)
    chmod, earlier = Path.chmod, []
    monkeypatch.setattr(Path, "chmod", lambda path, new: (earlier.append(access(path)[2]), chmod(path, new)))
    save(root, "a.xmp", b"new", "a.jpg")
    assert (earlier, access(root / "a.xmp")[2]) == ([0o600], expected)


@as_root
def test_owners(root):
    os.chown(root / "a.jpg", OTHER, OTHER)
    (root / "a.jpg").chmod(0o660)
    save(root, "by root.xmp", b"new", "a.jpg")
    assert access(root / "by root.xmp") == (OTHER, OTHER, 0o660)
    with as_nobody():
        save(root, "by nobody.xmp", b"new", "a.jpg")
    assert access(root / "by nobody.xmp") == (NOBODY, NOBODY, 0o600)
    (root / "a.jpg").chmod(0o666)
    with as_nobody():
        assert_refused(root, "a.jpg", None, "owner")


def test_read_only_and_hard_linked_files_are_refused(root):
    (root / "b.jpg").hardlink_to(root / "a.jpg")
    assert_refused(root, "a.jpg", None, "hard links")
    (root / "b.jpg").unlink()
    (root / "a.jpg").chmod(0o444)
    assert_refused(root, "a.jpg", None, "read-only")


@posix
def test_links(root):
    (outside := root.parent / "outside").mkdir()
    for name in "b.jpg", "b.xmp":
        (outside / name).write_bytes(b"old")
        (root / name).symlink_to(outside / name)
    (root / "album").symlink_to(outside)
    for file, photo in ("b.jpg", None), ("album/b.jpg", None), ("b.xmp", "b.jpg"):
        assert_refused(root, file, photo, "outside the collection")

    for file, photo in ("b.jpg.xmp", "b.jpg"), ("album/b.xmp", "album/b.jpg"), ("album/c.xmp", "album/b.jpg"):
        save(root, file, b"new", photo)
        assert (root / file).read_bytes() == b"new"

    (root / "alias.jpg").symlink_to("a.jpg")
    (linked_root := root.parent / "linked").symlink_to(root)
    save(linked_root, "alias.jpg", b"new", None)
    assert (root / "alias.jpg").is_symlink()
    assert (root / "a.jpg").read_bytes() == b"new"
