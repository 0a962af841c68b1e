"""What a release stored and promised, as record_release.py keeps it in released/VERSION."""

import fcntl
import json
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import requests

from support.backend import Backend
from support.offline import OFFLINE
from support.programs import BIN, ROOT
from support.relay import Relay

RELEASED = ROOT / "Tests" / "EndToEnd" / "released"
# Each sample is a device on one anchor, with its backend on one store.
STORES = {"file": "sqlite", "tpm": "postgresql"}
ADDRESSES = {"file": ("127.84.76.1", 18471), "tpm": ("127.84.76.2", 18471)}


@contextmanager
def gateway_for(anchor, folder, database):
    """Every release's sample for an anchor has the same address, so their tests take turns at it."""
    host, port = ADDRESSES[anchor]
    path = Path(tempfile.gettempdir()) / f"thumblatch-tests-{host}-{port}.lock"
    # Another Unix user may have made the file, and reading it is enough to lock it.
    with path.open("r" if path.exists() else "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with Gateway(folder, database, (host, port)) as gateway:
            yield gateway


class Gateway(Relay):
    """A login belongs to its backend's URL, so a sample's backend must be at the address that it had."""

    def __init__(self, folder, database, address):
        super().__init__(
            Backend(folder / "backend", "--host", address[0], database=database), address=address
        )
        url = self.url
        main = {"dialect": "webauthn", "url": url, "rp_id": "localhost", "idempotent": "yes", "orders": "yes"}
        self.settings = {
            "backend main": OFFLINE | main | {"poll": "never"},
            "backend bank": {"dialect": "challenge", "url": url + "/auth", "poll": "never"},
        }

    def stop(self):
        super().stop()
        self.backend.stop()


def listings(agent, backend):
    """All that the two show of what they store, in ana's session."""
    device = ["operator list", "secret list", "key list", "payment list", "audit key"]
    server = ["account list", "payment list", "device list", "key list", "confirmation list"]
    server += ["roster list", "join-code list", "admin list", "manager list"]
    return {
        "device": {line: agent.run(*line.split()).ok for line in device},
        "backend": {line: backend.command(*line.split()) for line in server},
    }


def differences(old, new, at=""):
    """Where `new` lacks or changes something of `old`. Members may be added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [found for key in old for found in differences(old[key], new.get(key), f"{at}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [found for i, item in enumerate(old) for found in differences(item, new[i], f"{at}/{i}")]
    return [] if old == new else [f"{at}: {old!r} became {new!r}"]


def varlink_description(agent):
    command = [sys.executable, "-m", "varlink.cli", "help", f"unix:{agent.socket}/org.thumblatch.agent"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def http_routes(backend):
    paths = requests.get(f"{backend.url}/openapi.json").json()["paths"]
    return sorted(f"{method.upper()} {path}" for path, methods in paths.items() for method in methods)


def command_lines():
    """For each command of each program: its arguments and options, and which of them it needs."""
    found = {}
    for program in ("thumblatch", "thumblatchd", "thumblatch-backend"):

        def page(*words, program=program):
            return subprocess.run([BIN / program, *words, "--help"], capture_output=True, text=True).stdout

        listing = page().partition("Commands:\n")[2].split("\n\n")[0]
        for name in re.findall(r"^  (\S.*?)  ", listing, re.MULTILINE) or [""]:
            text = page(*name.split())
            usage = text.split("\n")[0]
            found[f"{program} {name}".strip()] = {
                "arguments": re.findall(r"\[?[A-Z_]+", usage.split(" --")[0].removesuffix("[OPTIONS]")),
                "needs": re.findall(r"--[\w-]+", usage),
                "flags": re.findall(r"^  (--[\w-]+)  ", text, re.MULTILINE),
                "options": re.findall(r"^  (--[\w-]+) \S", text, re.MULTILINE),
            }
    return found


def save_lines(path, members):
    """JSON with a member on each line."""
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in members.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
