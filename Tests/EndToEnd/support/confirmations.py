"""Fixtures for an agent with a `challenge` backend. They need `support.accounts` among the plugins too."""

import pytest

from support.accounts import ANA, BO, PASSWORD
from support.ntfy import Ntfy
from support.peer_challenge import ChallengePeer

PENDING, PUSH_ADDRESS, KEY_REFRESH = "/confirmation/pending", "/devices/fcm-token", "/mobile/refresh"


def accept(agent, id, *flags, finger="ana"):
    """An acceptance that asks for exactly one touch."""
    call = agent.run("confirmation", "accept", id, *flags, fingers=[finger])
    assert call.kinds == ["prompt", "touch"], call
    return call


def untouched(agent, *arguments):
    """A confirmation command that is answered without a prompt."""
    call = agent.run("confirmation", *arguments)
    assert call.kinds == [], call
    return call


@pytest.fixture
def make_bank():
    banks = []

    def make(**options):
        banks.append(ChallengePeer(**options))
        for user in (ANA, BO):
            banks[-1].add_account(user, PASSWORD)
        return banks[-1]

    yield make
    for bank in banks:
        bank.stop()


@pytest.fixture
def bank(make_bank):
    return make_bank()


@pytest.fixture
def make_ntfy(folder):
    servers = []

    def make(**options):
        servers.append(Ntfy(folder / f"ntfy-{len(servers)}", **options))
        return servers[-1]

    yield make
    for server in servers:
        server.stop()


@pytest.fixture
def teller(make_agent):
    """Starts an agent for a server, in ana's session. She is not signed in, and nothing is polled."""

    def start(url, colleague=None, sections=None, **settings):
        backend = {"dialect": "challenge", "url": url, "poll": "never"} | settings
        agent = make_agent(backend=backend, **sections or {}).set_up()
        for name in filter(None, ["ana", colleague]):
            agent.hire(name)
        agent.run("unlock", "ana", fingers="ana").ok
        return agent

    return start
