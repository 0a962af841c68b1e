"""Starting a benchmark's own servers, and reading what they use."""

import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

ROOT: Path = Path(__file__).resolve().parents[2]
RELEASE: Path = ROOT / ".build/release"


def child(stack: ExitStack, command: list[str], variables: dict[str, str], **options: Any) -> Any:
    """Runs a program with only these variables, until the stack closes."""
    process: Any = stack.enter_context(
        subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL, **options)
    )
    stack.callback(process.terminate)
    return process


@contextmanager
def serving(command: list[str], path: Path, **variables: str) -> Iterator[int]:
    """Runs a server for as long as the block does, which begins once it listens. Yields its process id."""
    environment: dict[str, str] = os.environ | variables
    log: Path = path.with_suffix(".log")
    with log.open("w") as output, subprocess.Popen(command, env=environment, stderr=output) as process:
        try:
            while True:
                with socket.socket(socket.AF_UNIX) as probe:
                    if probe.connect_ex(str(path)) == 0:
                        break
                if process.poll() is not None:
                    sys.exit(f"{command[0]} did not start:\n{log.read_text()}")
                time.sleep(0.0005)
            yield process.pid
        finally:
            process.terminate()


@contextmanager
def software_tpm(folder: Path) -> Iterator[str]:
    """Yields its TCTI."""
    folder.mkdir()
    command: list[str] = ["swtpm", "socket", "--tpm2", "--flags", "not-need-init,startup-clear"]
    command += ["--tpmstate", f"dir={folder}", "--server", f"type=unixio,path={folder}/tpm"]
    with serving([*command, "--ctrl", f"type=unixio,path={folder}/tpm.ctrl"], folder / "tpm.ctrl"):
        yield f"swtpm:path={folder}/tpm"


def memory(process: int, field: str = "VmRSS") -> float:
    """In MiB."""
    return _figure(Path(f"/proc/{process}/status"), field) / 1024


def proportional_memory(process: int) -> float:
    """The PSS of a process and its descendants, in MiB. A shared page is divided among all who map it."""
    return sum(_figure(Path(f"/proc/{each}/smaps_rollup"), "Pss") for each in _family(process)) / 1024


def descriptors(process: int) -> int:
    return len(os.listdir(f"/proc/{process}/fd"))


def wakeups(process: int) -> dict[str, int]:
    """By thread of a process and its descendants, how often it has gone to sleep."""
    threads: list[Path] = [
        thread for each in _family(process) for thread in Path(f"/proc/{each}/task").iterdir()
    ]
    return {thread.name: _figure(thread / "status", "voluntary_ctxt_switches") for thread in threads}


def milliseconds(action: Callable[[], object]) -> float:
    start: float = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def _family(process: int) -> list[int]:
    listed = subprocess.run(["pgrep", "--parent", str(process)], stdout=subprocess.PIPE, check=False)
    children: list[int] = [int(word) for word in listed.stdout.split()]
    return [process, *(descendant for each in children for descendant in _family(each))]


def _figure(status: Path, field: str) -> int:
    return int(re.findall(rf"^{field}:\s+(\d+)", status.read_text(), re.MULTILINE)[0])
