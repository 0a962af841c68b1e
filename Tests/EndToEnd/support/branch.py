"""An agent at a site of the built backend, whose people have staff numbers. Load it with `pytest_plugins`."""

import pytest

from support.agent import PINS
from support.backend import Backend
from support.backend_fleet import join_code
from support.waiting import eventually


def let_managers_enroll(branch, allowed=True):
    branch.office.command("site", "set", "North", "--managers-enroll" if allowed else "--no-managers-enroll")
    eventually(lambda: branch.ask("Status").ok["fleet"].get("managers_enroll", False) == allowed)


@pytest.fixture
def branch(make_agent, folder):
    """In the session of the technician tess, with its backend as `office`.

    The manager mia (7) has her PIN. The manager max, ana (1042) and bo (21042) have no way in yet.
    """
    with Backend(folder / "office") as office:
        office.command("site", "add", "North")
        for name, *flags in [
            ("ana", "--number", "1042"),
            ("bo", "--number", "21042"),
            ("mia", "--number", "7", "--role", "manager"),
            ("max", "--role", "manager"),
        ]:
            office.command("roster", "add", name, *flags)
        settings = {"dialect": "webauthn", "url": office.url, "rp_id": "localhost", "orders": "yes"}
        agent = make_agent(backend=settings | {"push_url": office.url + "/push", "poll": "1s"}).set_up()
        agent.office = office
        agent.run("join", "--join-file", "-", stdin=join_code(office)).ok
        eventually(lambda: len(agent.ask("ListOperators").ok["operators"]) == 5)
        agent.ask("SetPin", name="mia", new_pin="temporary").ok
        agent.ask("SetPin", name="mia", pin="temporary", new_pin=PINS["mia"]).ok
        yield agent
