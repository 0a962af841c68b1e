"""The backend's two stores. Each pytest process has one PostgreSQL, and each test a database in it."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg
import pytest


class PostgreSQL:
    """Listens only on a socket in its own folder. Users other than postgres need their passwords.

    Given a `primary`, it is that server's streaming standby.
    """

    def __init__(self, programs, primary=None):
        self.programs = programs
        self.folder = Path(tempfile.mkdtemp(prefix="tl-pg-"))
        self._numbers = itertools.count()
        self._as = {"cwd": self.folder}
        # It refuses to run as root.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        if primary:
            command = [programs / "pg_basebackup", "-h", primary.folder, "-p", "5432", "-R", "-c", "fast"]
        else:
            command = [programs / "initdb", "-E", "UTF8", "--locale=C", "-A", "trust"]
        command += ["-D", "data", "-U", "postgres", "--no-sync"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as)
        (self.folder / "data/pg_hba.conf").write_text(
            "local all,replication postgres trust\nlocal all all scram-sha-256\n"
        )
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def url(self, name, user="postgres"):
        return f"postgres://{user}@/{name}?host={self.folder}&port=5432"

    def start(self):
        options = [
            "-D",
            "data",
            "-k",
            self.folder,
            "-p",
            "5432",
            "-c",
            "listen_addresses=",
            "-c",
            "fsync=off",
        ]
        log = self.folder / "log"
        with log.open("ab") as file:
            self.process = subprocess.Popen([self.programs / "postgres", *options], stderr=file, **self._as)
        while True:
            try:
                return self.run("SELECT 1")
            except psycopg.OperationalError:
                assert self.process.poll() is None, log.read_text()
                time.sleep(0.05)

    def crash(self):
        """With no checkpoint, so the next start has to recover."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def run(self, statement):
        """The first value of its result, if it has one."""
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchone()[0] if cursor.description else None

    def new_database(self, options=""):
        name = f"test{next(self._numbers)}"
        self.run(f"CREATE DATABASE {name} {options}")
        return name


@pytest.fixture(scope="session")
def postgresql():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if found[-1] is None:
        pytest.skip("needs the package postgresql")
    with PostgreSQL(Path(found[-1]).resolve().parent) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """What `--database` takes: a Path that does not exist yet, or the URL of an empty database."""
    if request.param == "sqlite":
        yield tmp_path / "backend.db"
        return
    server = request.getfixturevalue("postgresql")
    name = server.new_database()
    yield server.url(name)
    server.run(f"DROP DATABASE {name} WITH (FORCE)")


only_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
only_postgresql = pytest.mark.parametrize("database", ["postgresql"], indirect=True)
