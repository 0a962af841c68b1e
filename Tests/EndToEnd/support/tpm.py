"""Debian's swtpm on Unix sockets, and tpm2-tools to talk to it without the agent."""

import os
import re
import select
import shutil
import subprocess

import pytest

# Runs a test, or as `pytestmark` a module, once on each anchor. `make_agent` and all built on it follow.
both_anchors = pytest.mark.parametrize("anchor", ["file", "tpm"])
tpm_anchor = pytest.mark.parametrize("anchor", ["tpm"])


class SoftwareTPM:
    """A blank TPM at first. All that it remembers without power is in the folder `state`."""

    def __init__(self, folder):
        self.folder = folder
        self.state = folder / "nv"
        self.socket = folder / "tpm"
        self.tcti = f"swtpm:path={self.socket}"
        self.process = None
        self.state.mkdir(parents=True)
        os.mkfifo(folder / "pid")

    def start(self):
        """With the PCRs reset."""
        # It writes its process id to the FIFO once both sockets listen. Its output closes if it ends instead.
        ready = os.open(self.folder / "pid", os.O_RDONLY | os.O_NONBLOCK)
        self.process = subprocess.Popen(
            ["swtpm", "socket", "--tpm2", "--flags", "not-need-init,startup-clear"]
            + ["--tpmstate", f"dir={self.state}", "--log", f"file={self.folder}/log"]
            + ["--server", f"type=unixio,path={self.socket}"]
            + ["--ctrl", f"type=unixio,path={self.socket}.ctrl", "--pid", f"file={self.folder}/pid"],
            stdout=subprocess.PIPE,
        )
        readable, _, _ = select.select([ready, self.process.stdout], [], [])
        os.close(ready)
        assert ready in readable, (self.folder / "log").read_text()
        return self

    def kill(self):
        """With no chance to shut down."""
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def cut_power(self):
        self.kill()
        self.start()

    def tool(self, name, *arguments, stdin=b"", check=True):
        """Runs tpm2_NAME in `folder`. No resource manager stands between, so the agent must be idle."""
        command = [f"tpm2_{name}", "--tcti", self.tcti, *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, cwd=self.folder)
        assert not check or done.returncode == 0, done.stderr.decode()
        return done

    def handles(self, kind):
        """`kind` is nv-index, persistent, transient or loaded-session."""
        return [int(word, 16) for word in self.tool("getcap", f"handles-{kind}").stdout.split()[1::2]]

    def lockout_counter(self):
        properties = self.tool("getcap", "properties-variable").stdout
        return int(re.search(rb"TPM2_PT_LOCKOUT_COUNTER: (\w+)", properties)[1], 16)

    def measure(self, pcr, byte):
        """Extends a register, as firmware does."""
        self.tool("pcrextend", f"{pcr}:sha256={f'{byte:02x}' * 32}")


def on_a_machine_with(agent, files):
    """Gives the agent a /sys that holds only these files, and a TPM device that does not exist."""
    root = agent.folder / "machine"
    shutil.rmtree(root, ignore_errors=True)
    (root / "sys").mkdir(parents=True)
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text(content)
    agent.environment |= {"LD_PRELOAD": "libumockdev-preload.so.0", "UMOCKDEV_DIR": str(root)}
    return agent.restart(vault={"tcti": f"device:{agent.folder}/tpmrm0"})
