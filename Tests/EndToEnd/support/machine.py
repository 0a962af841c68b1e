"""A system of its own for the PAM and PKCS#11 modules, so that no test changes this machine's configuration.

Each command gets new namespaces, in which the test's files lie over /etc and /usr, and /run is the test's
own folder. The command sees neither the processes nor the login session that pytest was started from.
"""

import contextlib
import json
import os
import select
import shutil
import socket
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.agent import APPS
from support.programs import ROOT

# scripts/test puts sshd and sudo there.
UNPACKED = Path(os.environ.get("THUMBLATCH_UNPACKED", ROOT / ".build" / "unpacked"))
LIBRARIES = next(Path("/usr/lib").glob("*/security/pam_unix.so"), Path("/usr/lib/security/none")).parents[1]
# Only kiosk is in the agent's group.
USERS = {"root": 0, "kiosk": 61010, "ana": 61030, "bo": 61031, "sshd": 61032, "thumblatchd": 61033}
PASSWORD = "a Unix password"
ENTER = """set -e
mount -t overlay overlay -o "lowerdir=$0/usr:$1" /usr
mount -t overlay overlay -o "lowerdir=$0/etc:/etc" /etc
for folder in etc/pam.d run var/lib/pam var/cache/debconf; do
  mount --no-mtab --bind "$0/$folder" "/$folder"
done
shift
"""


@dataclass
class Run:
    status: int
    output: str
    # The events of the prompts that opened meanwhile.
    prompts: list

    @property
    def ok(self):
        assert self.status == 0, self.output
        return self.output


class Machine:
    def __init__(self, folder, modules):
        self.folder, self.agent = folder, None
        self.home = folder / "home"
        self.pkcs11 = LIBRARIES / "pkcs11" / "thumblatch-pkcs11.so"
        for name in ("home", "etc/pam.d", "run/sshd", "run/thumblatch", "var/lib/pam"):
            (folder / name).mkdir(parents=True)
        self.home.chmod(0o777)
        (folder / "var/cache/debconf").mkdir(parents=True)
        self.write(LIBRARIES / "security/pam_thumblatch.so", (modules / "pam_thumblatch.so").read_bytes())
        self.write(self.pkcs11, (modules / self.pkcs11.name).read_bytes())
        self.write("/usr/share/pam-configs/thumblatch", (ROOT / "config/pam/thumblatch").read_text())
        registration = (ROOT / "config/p11-kit/thumblatch.module").read_text()
        self.write("/usr/share/p11-kit/modules/thumblatch.module", registration)
        self.write("/etc/hosts", f"127.0.0.1 localhost {socket.gethostname()}\n")
        self.write("/etc/sudoers", "ana ALL=(ALL) ALL\nDefaults timestamp_timeout=0, !lecture, !syslog\n")
        self.set_users(USERS)

    def write(self, path, content):
        """A file as the commands will see it."""
        file = self.folder / Path(path).relative_to("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)

    def set_users(self, users):
        hashed = subprocess.check_output(["openssl", "passwd", "-6", PASSWORD], text=True).strip()
        accounts = [f"{name}:x:{id}:{id}::{self.home}:/bin/sh\n" for name, id in users.items()]
        self.write("/etc/passwd", "".join(accounts))
        self.write("/etc/shadow", "".join(f"{name}:{hashed}:20000::::::\n" for name in users))
        self.write("/etc/group", f"root:x:0:\nthumblatch:x:{APPS}:kiosk\n")

    def _entering(self, then):
        lower = f"{UNPACKED}/usr:/usr" if UNPACKED.exists() else "/usr"
        return ["sh", "-c", ENTER + then, str(self.folder), lower]

    def adopt(self, agent):
        """Restarts the agent where it knows the machine's users, and gives its socket the usual path."""
        self.agent = agent
        (self.folder / "run/thumblatch/agent.sock").symlink_to(agent.socket)
        agent.stop()
        agent.start(wrapper=["unshare", "--mount", *self._entering('exec "$@"')])

    def command(self, *arguments, user="root"):
        # The shell stays, since a namespace's first process does not get signals as others do.
        namespaces = ["unshare", "--mount", "--cgroup", "--pid", "--fork", "--kill-child", "--mount-proc"]
        identity = ["setpriv", f"--reuid={USERS[user]}", f"--regid={USERS[user]}", "--init-groups"]
        environment = ["env", "-i", "-C", self.home, f"HOME={self.home}", "PATH=/usr/sbin:/usr/bin"]
        entering = self._entering('trap : INT; "$@"; exit')
        return list(map(str, [*namespaces, *entering, *identity, *environment, *arguments]))

    def run(self, *arguments, user="root", fingers=(), stdin=""):
        """Plays or calls the next of `fingers` for each touch. All of them must be asked for."""
        fingers, prompts = list(fingers), []
        with tempfile.TemporaryFile("w+") as output, socket.socket(socket.AF_UNIX) as watch:
            watch.connect(str(self.agent.socket))
            watch.sendall(b'{"method": "org.thumblatch.agent.Watch", "more": true}\0')
            news = watch.recv(1 << 16)
            process = subprocess.Popen(
                self.command(*arguments, user=user),
                stdin=self.agent.scratch_file(stdin).open(),
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            ending = os.pidfd_open(process.pid)
            try:
                while watch in select.select([watch, ending], [], [])[0]:
                    *messages, news = (news + watch.recv(1 << 16)).split(b"\0")
                    for event in (json.loads(message)["parameters"] for message in messages):
                        if event["event"] == "prompt":
                            prompts.append(event)
                        elif event["event"] == "touch":
                            assert fingers, f"{arguments} asked for one touch too many"
                            finger = fingers.pop(0)
                            finger(event) if callable(finger) else self.agent.reader.touch(finger)
            finally:
                os.close(ending)
                process.kill()
                process.wait()
            output.seek(0)
            done = Run(process.returncode, output.read(), prompts)
        assert fingers == [], done
        return done

    @contextlib.contextmanager
    def sshd(self, *settings):
        """Starts an sshd for each connection to a loopback port. Yields the command that connects."""
        key = self.folder / "host-key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        self.write("/etc/ssh/sshd_config", "\n".join([f"HostKey {key}", "StrictModes no", *settings, ""]))
        servers = []

        def serve():
            with contextlib.suppress(OSError):
                while True:
                    with listener.accept()[0] as client:
                        command = self.command("/usr/sbin/sshd", "-i")
                        servers.append(subprocess.Popen(command, stdin=client, stdout=client))

        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
            self.write("/etc/ssh/ssh_known_hosts", f"[127.0.0.1]:{port} {Path(f'{key}.pub').read_text()}")
            thread = threading.Thread(target=serve)
            thread.start()
            try:
                yield ["ssh", "-F", "none", "-p", str(port)]
            finally:
                listener.shutdown(socket.SHUT_RDWR)
                thread.join()
                for server in servers:
                    server.kill()
                    server.wait()


def require(*programs):
    for program in programs:
        if not shutil.which(program, path=f"{UNPACKED}/usr/sbin:{UNPACKED}/usr/bin:/usr/sbin:/usr/bin"):
            pytest.skip(f"needs {program}")


@pytest.fixture(scope="session")
def modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    subprocess.run([ROOT / "scripts" / "build-modules", folder], check=True)
    return folder


@pytest.fixture
def machine(as_root, folder, modules, make_agent):
    """Its agent is in the session of the technician tess. The operator ana has a finger called ana."""
    machine = Machine(folder / "machine", modules)
    machine.adopt(make_agent())
    machine.agent.set_up().hire("ana")
    return machine
