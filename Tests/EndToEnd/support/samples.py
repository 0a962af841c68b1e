"""A sample is an archive of what a release stored, with the facts that a test needs to use it.

The modules of support.recorders fill them. Tests load the fixture `sample` with `pytest_plugins`.
"""

import json
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

import pytest

from support import clock
from support.agent import Agent
from support.releases import RELEASED


class Sample:
    def __init__(self, archive, folder, request):
        self.archive, self.folder, self._request = archive, folder / "sample", request
        self.folder.mkdir()
        self.facts = {}

    def address(self, number):
        """A login belongs to its server's URL. No two samples share one, so their tests can run together."""
        major, minor, patch = map(int, self.archive.parent.name.split("."))
        return f"127.{100 + major}.{minor}.{number}", 18471 + patch

    def keep_device(self, agent, name="device"):
        """Stops the agent."""
        agent.close()
        shutil.copytree(agent.state, self.folder / name / "state", ignore=shutil.ignore_patterns("reserve"))
        shutil.copytree(agent.tpm.state, self.folder / name / "tpm")
        self.facts[name] = {
            "anchor": agent.settings["vault"]["anchor"],
            "chip": sorted(agent.reader.enrolled),
        }

    def device(self, name="device", **options):
        """An agent that is not started yet."""
        agent = Agent(self.folder.parent / name, **options)
        self._request.addfinalizer(agent.close)
        shutil.copytree(self.folder / name / "state", agent.state)
        agent.state.chmod(0o700)
        agent.reader.enrolled = set(self.facts[name]["chip"])
        agent.configure(vault={"anchor": self.facts[name]["anchor"]})
        if self.facts[name]["anchor"] == "tpm":
            shutil.copytree(self.folder / name / "tpm", agent.tpm.state, dirs_exist_ok=True)
            agent.tpm.start()
        return agent

    def keep_database(self, database):
        if isinstance(database, Path):
            subprocess.run(["sqlite3", database, f".backup {self.folder}/backend.db"], check=True)
        else:
            self._postgresql("pg_dump", "--no-owner", "--file", self.folder / "backend.sql", database)

    def restore_database(self, database):
        if isinstance(database, Path):
            shutil.copy(self.folder / "backend.db", database)
        else:
            self._postgresql("psql", "-qv", "ON_ERROR_STOP=1", "-f", self.folder / "backend.sql", database)
        return database

    def _postgresql(self, program, *arguments):
        subprocess.run(
            [self._request.getfixturevalue("postgresql").programs / program, *arguments], check=True
        )

    def pack(self):
        """An archive that exists is never replaced."""
        (self.folder / "facts.json").write_text(json.dumps({"time": time.time()} | self.facts, indent=1))
        with tarfile.open(self.archive, "x:xz") as archive:
            archive.add(self.folder, ".")

    def unpack(self):
        with tarfile.open(self.archive) as archive:
            archive.extractall(self.folder, filter="data")
        self.facts = json.loads((self.folder / "facts.json").read_text())

    def set_calendar(self, days=0):
        """To that many days after the recording. Returns the environment in which programs see it."""
        self.shift = self.facts["time"] + 2 + days * 86400 - time.time()
        return clock.shifted(self, self.shift / 86400)


def archives(name, since="0.2.0"):
    """Of each release from `since` on. The first has only the samples of releases/test_releases.py."""
    return [release / f"{name}.tar.xz" for release in sorted(RELEASED.iterdir()) if release.name >= since]


def of_each_release(name, since="0.2.0"):
    return pytest.mark.parametrize("archive", archives(name, since), ids=lambda path: path.parent.name)


@pytest.fixture
def sample(archive, folder, request, monkeypatch):
    """Every program that the test starts lives on from the moment of the recording."""
    sample = Sample(archive, folder, request)
    sample.unpack()
    for name, value in sample.set_calendar().items():
        monkeypatch.setenv(name, value)
    return sample
