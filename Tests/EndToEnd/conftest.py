import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.agent import ADMINS, APPS, Agent  # noqa: E402
from support.backend import Backend  # noqa: E402
from support.readers import ImageReader  # noqa: E402
from support.relay import Relay  # noqa: E402

pytest_plugins = ["support.checked"]

# Whatever a test starts, and however, it cannot reach the machine's own bus.
os.environ["DBUS_SYSTEM_BUS_ADDRESS"] = "unix:path=/dev/null/no-bus"
# Nor a real reader. The reader's process takes this older name for libfprint's newer one too.
os.environ["FP_DRIVERS_WHITELIST"] = "none"
os.environ.pop("FP_DRIVERS_ALLOWLIST", None)


@pytest.fixture
def folder():
    """Short enough for a socket's path, and open to other Unix users."""
    path = Path(tempfile.mkdtemp(prefix="tl-"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def anchor():
    """The marks in support.tpm put others in its place."""
    return "file"


@pytest.fixture
def make_agent(folder, anchor):
    """Starts agents, which must still be alive at the end of the test unless it stopped them."""
    agents = []

    def make(**options):
        agents.append(Agent(folder / str(len(agents)), **{"anchor": anchor} | options))
        return agents[-1].start()

    yield make
    for agent in agents:
        agent.close()


@pytest.fixture
def agent(make_agent):
    """In the session of the technician tess. The operator ana has a finger called ana."""
    agent = make_agent().set_up()
    agent.hire("ana")
    return agent


@pytest.fixture
def till(agent):
    """In ana's session, which she opened with her finger."""
    agent.run("unlock", "ana", fingers="ana").ok
    return agent


@pytest.fixture
def kiosk(make_agent):
    """Like `agent`, with an image reader."""
    agent = make_agent(hardware=ImageReader).set_up()
    agent.hire("ana")
    return agent


@pytest.fixture
def server(tmp_path, database):
    """The built backend. A file that needs one with accounts or options has its own fixture of this name."""
    with Backend(tmp_path, database=database) as running:
        yield running


@pytest.fixture
def relay(server):
    with Relay(server) as running:
        yield running


@pytest.fixture
def as_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


@pytest.fixture
def app_user(as_root):
    """A Unix user who may call the agent, for `user=`."""
    return (61010, APPS)


@pytest.fixture
def admin_user(as_root):
    return (61020, ADMINS)
