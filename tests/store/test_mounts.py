"""Telling a local disk from a shared one."""

import pytest

from smartcc.store import mounts

TABLE = r"""
21 30 0:5 / /dev/shm rw - tmpfs tmpfs rw
30 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw
31 30 0:31 / /net rw - autofs auto.net rw
32 31 0:32 / /net rw shared:2 master:1 - nfs4 server:/net rw
33 30 0:33 / /my\040data\134040 rw - gpfs data rw
34 30 8:2 / /over/hidden rw - xfs /dev/sda2 rw
35 30 0:35 / /over rw - fuse.glusterfs server:/v rw
36 35 8:3 / /over/disk rw - btrfs /dev/sda3 rw
37 30 0:37 / /new rw - unheardoffs none rw
"""


@pytest.mark.parametrize(
    ("folder", "is_local"),
    [
        ("/dev/shm/a", True),
        ("/network", True),
        ("/net", False),
        ("/my data\\040/a", False),
        ("/over/hidden/a", False),
        ("/over/disk/a", True),
        ("/new/a", False),
    ],
)
def test_only_a_known_type_on_top_is_local(tmp_path, monkeypatch, folder, is_local):
    monkeypatch.setattr(mounts, "TABLE", table := tmp_path / "mountinfo")
    assert not mounts.is_local(folder)
    table.write_text(TABLE)
    (tmp_path / "link").symlink_to(folder)
    assert mounts.is_local(str(tmp_path / "link")) == is_local


def test_the_kernels_own_table_is_read():
    with open(mounts.TABLE) as file:
        assert mounts.file_system(file.read(), "/proc/self") == "proc"
