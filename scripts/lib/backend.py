"""A benchmark's own thumblatch-backend on SQLite, with one account that every operator signs in to."""

import resource
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

from .agent import PIN, TECHNICIAN, Agent

OFFLINE: str = "orders = yes\noffline = yes\noffline_amount = 50 EUR\noffline_total = 500 EUR\n"


def start_backend(
    stack: ExitStack, program: Path, folder: Path, *options: str, cap: int | None = None
) -> str:
    """Returns the section that an agent's configuration needs for it. `cap` limits its data memory."""
    folder.mkdir(mode=0o700)
    common: list[str] = [str(program), "--database", str(folder / "fleet.db")]
    account: list[str] = ["account", "add", TECHNICIAN, "--currency", "EUR", "--balance", "1000000"]
    subprocess.run(
        [*common, *account, "--password-file", "-"],
        input=PIN,
        text=True,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    serve: list[str] = ["serve", "--rp-id", "localhost", "--listen", "127.0.0.1:0", *options]
    process: subprocess.Popen[str] = stack.enter_context(
        subprocess.Popen([*common, *serve], stdout=subprocess.PIPE, text=True)
    )
    stack.callback(process.terminate)
    if cap:
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (cap, cap))
    line: str = process.stdout.readline() if process.stdout else ""
    if not line.startswith("listening on "):
        sys.exit(f"{program} did not start.")
    return (
        f"[backend main]\ndialect = webauthn\nurl = {line.split()[-1]}\nrp_id = localhost\nidempotent = yes\n"
    )


def sign_in(agent: Agent, finger: bytes = b"thumb") -> None:
    agent.client.prompt("Login", user=TECHNICIAN, password=PIN)
    agent.answer(finger)


def prompt_to_approve(agent: Agent, **options: object) -> None:
    agent.client.prompt("Approve", id=uuid4().hex, amount="0.10", currency="EUR", payee="shop", **options)
