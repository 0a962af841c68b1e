"""A device with items that depend on ana's fingers, and the means to tell how far removing one has got."""

import json
import os

from support.agent import PINS
from support.vault_files import whole

# With THUMBLATCH_THOROUGH=1 the vault's tests try many more faults.
THOROUGH = os.environ.get("THUMBLATCH_THOROUGH") == "1"

OPEN = {"owner": "device", "proof": "none"}
HERS = {"proof": "finger-or-pin", "reuse": "session"}


def unlock(agent, name):
    return agent.ask("Unlock", name=name, pin=PINS[name])


def enter(agent, name):
    """By the thumb that `stock` enrolls, which is quicker than a PIN and never replaces the vault key."""
    return agent.run("unlock", name, fingers=[f"{name}-thumb"])


def put_lasting(agent):
    """For `read_lasting`. The key is exportable, and so signs without the TPM."""
    agent.ask("PutSecret", name="lasting", data=b"lasting", **OPEN).ok
    agent.ask("CreateKey", name="lasting", exportable=True, **OPEN).ok


def stock(agent):
    """It ends in tess's session."""
    unlock(agent, "tess").ok
    for name in ("tess", "ana"):
        agent.enroll(name, "left-thumb", f"{name}-thumb").ok
    enter(agent, "ana").ok
    put_lasting(agent)
    agent.ask("PutSecret", name="shared", data=b"shared", bind="current-set", **OPEN).ok
    agent.ask("PutSecret", name="token", data=b"token", **HERS).ok
    agent.ask("CreateKey", name="receipts", **HERS).ok
    enter(agent, "tess").ok


def hurry_chip(agent, prints):
    """The virtual chip waits half a second before it forgets a print, unless it is told to go on."""
    for _ in range(prints):
        agent.reader.command("CONT ")


def revoke(agent):
    """In tess's session."""
    hurry_chip(agent, prints=1)
    return agent.ask("Unenroll", name="ana", finger="right-index")


def read_lasting(agent):
    """It needs no proof. A repeated read is only counted, so a new signature makes it a commit."""
    answer = agent.ask("GetSecret", name="lasting", owner="device")
    if answer.succeeded:
        signed = agent.ask("Sign", name="lasting", owner="device", data=os.urandom(8))
        return answer if signed.succeeded else signed
    return answer


def logged_events(agent):
    events, after = [], 0
    while (page := agent.ask("ReadAudit", after=after).ok)["reached"] != after:
        events += [json.loads(line)["event"] for line in page["entries"]]
        after = page["reached"]
    return events


def has_her_finger(agent):
    return "right-index" in agent.ask("Status", name="ana").ok["enrollment"]["fingers"]


def show_thumb(agent):
    """In ana's session. It opens her templates."""
    return agent.run("verify", "--reason", "Test", "--proof", "finger", fingers=["ana-thumb"])


def uses(agent):
    """In ana's session."""
    yield agent.ask("GetSecret", name="shared")
    yield agent.ask("GetSecret", name="token")
    yield agent.ask("Sign", name="receipts", data=b"receipt")


def is_revoked(agent):
    """Fails unless `revoke` has happened wholly or not at all, and the vault works."""
    assert read_lasting(agent).data == b"lasting"
    enter(agent, "ana").ok
    signs = (
        has_her_finger(agent),
        [use.code for use in uses(agent)],
        [event for event in logged_events(agent) if event in ("unenrolled", "wipe")],
    )
    if signs == (True, [None] * 3, []):
        return False
    assert signs == (False, ["enrollment_changed"] * 3, ["unenrolled"] + ["wipe"] * 3)
    return True


def copy_database(agent):
    return whole(agent.database)


def put_database(agent, content):
    """As a new file in the old one's place. A running agent meets it at its next commit."""
    if agent.process is None:
        (agent.state / "vault.db-wal").unlink(missing_ok=True)
    copy = agent.state / "copy"
    copy.touch(mode=0o600)
    copy.write_bytes(content)
    copy.replace(agent.database)


def vault_error(agent):
    """Why the vault does not open, once a running agent has met the present vault.db."""
    while True:
        # The read only forces a commit. The vault may refuse it, and the status then says why.
        assert read_lasting(agent).code != "agent_unreachable"
        error = agent.ask("Status").ok["vault"].get("error")
        # A log entry that was on its way may have been the one to meet it.
        if not error or "changed while it was in use" not in error["message"]:
            return error
