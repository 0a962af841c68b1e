"""Small C libraries from this folder, loaded into an agent from its next start on."""

import os
import subprocess
from pathlib import Path


def build_library(agent, name):
    library, source = agent.folder / f"{name}.so", Path(__file__).with_name(f"{name}.c")
    subprocess.run(["gcc", "-Wall", "-Werror", "-shared", "-fPIC", "-o", library, source], check=True)
    return str(library)


def preload(agent, name, **variables):
    agent.environment |= {"LD_PRELOAD": build_library(agent, name)} | variables


class Sleeper:
    """Time asleep, which the agent tells from the gap between two of the kernel's clocks."""

    def __init__(self, agent):
        self.link, self.slept = agent.folder / "slept", 0
        preload(agent, "sleep", SLEEP_LINK=str(self.link))

    def sleep(self, seconds):
        self.slept += seconds
        draft = self.link.with_suffix(".new")
        draft.symlink_to(str(self.slept))
        draft.replace(self.link)


class Heap:
    """Unlike resident memory, it shows a small leak. GLib's and glibc's caches of freed blocks are off."""

    def __init__(self, agent):
        self.folder = agent.folder / "heaps"
        self.folder.mkdir()
        for program in ("thumblatchd", "thumblatch-reader"):
            os.mkfifo(self.folder / program)
        uncached = {"G_SLICE": "always-malloc", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
        preload(agent, "heap", HEAP_PIPES=str(self.folder), **uncached)

    def bytes_in_use(self, program="thumblatchd"):
        with (self.folder / program).open() as answers:
            return int(answers.readline())
