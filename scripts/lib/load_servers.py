"""The load benchmark's own PostgreSQL and replicas."""

import os
import pwd
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

RP_ID: str = "localhost"


def cpu_seconds(process: int) -> float:
    """With that of the children which it has waited for."""
    fields: list[str] = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


class Database:
    """With PostgreSQL's default settings, so each commit is synced. It listens only in `folder`."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        found: list[Path] = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not found:
            sys.exit("The package postgresql is missing.")
        self.programs: Path = found[-1].parent
        self.url: str = f"postgres://postgres@/postgres?host={folder}&port=5432"
        owner: dict[str, Any] = {"cwd": folder}
        # It refuses to run as root.
        if os.geteuid() == 0:
            nobody: pwd.struct_passwd = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        options: list[str] = ["-D", "data", "-U", "postgres", "-E", "UTF8", "--locale=C", "-A", "trust", "-N"]
        subprocess.run([str(found[-1]), *options], check=True, stdout=subprocess.DEVNULL, **owner)
        options = ["-D", "data", "-k", str(folder), "-p", "5432", "-c", "listen_addresses="]
        self.log: Path = folder / "postgresql.log"
        with self.log.open("w") as log:
            self.process: subprocess.Popen[bytes] = stack.enter_context(
                subprocess.Popen([str(self.programs / "postgres"), *options], stderr=log, **owner)
            )
        stack.callback(self.process.send_signal, signal.SIGQUIT)
        while subprocess.run([self.programs / "pg_isready", "-q", "-d", self.url]).returncode != 0:
            if self.process.poll() is not None:
                sys.exit(f"PostgreSQL did not start:\n{self.log.read_text()}")
            time.sleep(0.05)

    def run(self, script: str) -> list[list[str]]:
        command: list[str] = [str(self.programs / "psql"), "-XAqt", "-v", "ON_ERROR_STOP=1", self.url]
        return [
            row.split("|") for row in subprocess.check_output(command, input=script, text=True).splitlines()
        ]

    def cpu_seconds(self) -> float:
        total: float = cpu_seconds(self.process.pid)
        for child in Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split():
            with suppress(FileNotFoundError, ProcessLookupError):
                total += cpu_seconds(int(child))
        return total


class Replica:
    def __init__(self, stack: ExitStack, program: Path, database: Database) -> None:
        command: list[str] = [str(program), "serve", "--rp-id", RP_ID, "--listen", "127.0.0.1:0"]
        self.process: subprocess.Popen[str] = stack.enter_context(
            subprocess.Popen([*command, "--database", database.url], stdout=subprocess.PIPE, text=True)
        )
        stack.callback(self.process.kill)
        line: str = self.process.stdout.readline() if self.process.stdout else ""
        if not line.startswith("listening on "):
            sys.exit(f"{program} did not start.")
        self.port: int = urlsplit(line.split()[-1]).port or 0
        self.is_killed: bool = False

    def kill(self) -> None:
        """It is not waited for, so its CPU time can still be read."""
        self.is_killed = True
        self.process.kill()

    def resident_kib(self) -> int:
        return (
            int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
            >> 10
        )
