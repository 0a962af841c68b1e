"""What a device keeps without power, and what a power cut can leave of it."""

import itertools
import os
import shutil
from pathlib import Path
from typing import NamedTuple


def files_in(folder):
    """The reserve is left out: it is large, and holds nothing."""
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != "reserve"]
    return frozenset((path.relative_to(folder), path.read_bytes()) for path in paths)


def put_files(folder, files):
    shutil.rmtree(folder)
    folder.mkdir(mode=0o700)
    for name, content in files:
        (folder / name).parent.mkdir(mode=0o700, exist_ok=True)
        (folder / name).touch(mode=0o600)
        (folder / name).write_bytes(content)


class Image(NamedTuple):
    disk: frozenset
    tpm: frozenset
    lost_index: int | None = None

    @classmethod
    def of(cls, agent):
        return cls(files_in(agent.state), files_in(agent.tpm.state))

    def __repr__(self):
        return f"<image of {sorted(str(name) for name, _ in self.disk)}>"

    def boot(self, agent):
        return self.restore(agent).start()

    def restore(self, agent):
        """Cuts the power, and leaves the device with this image and the agent stopped."""
        agent.kill()
        has_tpm = agent.tpm.process is not None
        agent.tpm.kill()
        put_files(agent.state, self.disk)
        put_files(agent.tpm.state, self.tpm)
        if has_tpm:
            agent.tpm.start()
        if self.lost_index:
            agent.tpm.tool("nvundefine", hex(self.lost_index))
        return agent

    def torn_at(self, step):
        """With the slot destroyed that the step writes."""
        if step.command:
            return self._replace(lost_index=int.from_bytes(step.command[10:14]))
        slot = Path("anchor", step.path.name)
        others = {(name, content) for name, content in self.disk if name != slot}
        return self._replace(disk=frozenset(others | {(slot, b"\xff" * 32)}))


class PageCache:
    """Follows which contents and directory entries of a folder have been synced. All are, to begin with."""

    def __init__(self, folder):
        self.folder = folder
        # By inode. Each file is held open, so that its number is not given out again.
        self._files, self._synced = {}, {}
        for path in [folder, *folder.rglob("*")]:
            self.sync(path)

    def _inode(self, path):
        inode = path.stat().st_ino
        if inode not in self._files:
            self._files[inode] = os.open(path, os.O_RDONLY), path if path.is_dir() else None
        return inode

    def _cached(self, inode):
        """A file's bytes, or a directory's inodes by name."""
        file, directory = self._files[inode]
        if directory:
            return {path.name: self._inode(path) for path in directory.iterdir() if path.name != "reserve"}
        return os.pread(file, os.fstat(file).st_size, 0)

    def _on_disk(self, inode):
        return self._synced.get(inode, {} if self._files[inode][1] else b"")

    def sync(self, path):
        inode = self._inode(path)
        self._synced[inode] = self._cached(inode)

    def _tree(self, inode, lost, path=None):
        content = self._on_disk(inode) if inode in lost else self._cached(inode)
        if isinstance(content, bytes):
            return [(path, content)]
        path = path or self.folder.relative_to(self.folder)
        return [file for name, child in content.items() for file in self._tree(child, lost, path / name)]

    def outcomes(self):
        """The folder's files for each choice of which files and directories lose what was not synced."""
        root = self._inode(self.folder)
        self._tree(root, lost=())
        dirty = [inode for inode in list(self._files) if self._cached(inode) != self._on_disk(inode)]
        choices = (lost for count in range(len(dirty) + 1) for lost in itertools.combinations(dirty, count))
        return {frozenset(self._tree(root, lost)) for lost in choices}

    def close(self):
        for file, _ in self._files.values():
            os.close(file)


class PowerCuts:
    """Gathers each image that a kill or a power cut could leave. Give `before` to a stepper."""

    def __init__(self, agent):
        self.agent = agent
        self.cache = PageCache(agent.state)
        self.count = 0
        # With the number of the step before which each was first possible.
        self.images = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cache.close()

    def now(self):
        tpm = files_in(self.agent.tpm.state)
        return {Image(disk, tpm) for disk in self.cache.outcomes()}

    def before(self, step):
        self.count += 1
        images = self.now()
        if step.writes_slot:
            images |= {image.torn_at(step) for image in images}
        self.images |= {image: self.count for image in images if image not in self.images}
        # A file that has been replaced may be synced too, when it is wiped.
        if step.call == "sync" and step.path.exists():
            self.cache.sync(step.path)
