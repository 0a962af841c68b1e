"""A small disk that can be filled or made read-only."""

import contextlib
import subprocess

import pytest

RESERVE = 1 << 20


class Disk:
    def __init__(self, path):
        self.path = path

    def fill(self):
        with contextlib.suppress(OSError), open(self.path / "filler", "ab", buffering=0) as filler:
            while filler.write(bytes(1 << 16)):
                pass

    def empty(self):
        (self.path / "filler").unlink()

    def remount(self, mode):
        subprocess.run(["mount", "-o", f"remount,{mode}", self.path], check=True)


@pytest.fixture
def disk(folder):
    path = folder / "disk"
    path.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m,mode=755", "thumblatch-test", path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield Disk(path)
    subprocess.run(["umount", "--lazy", path], check=True)
