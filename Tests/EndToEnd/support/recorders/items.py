"""Items of each policy and state, in a vault that is sealed to boot measurements."""

from support import crypto
from support.clock import restart_at
from support.system_bus import wait_until
from support.throwaway_ca import certificate_for

OPEN = "--owner", "device", "--proof", "none"


def boot(agent, firmware=1):
    agent.stop()
    agent.tpm.cut_power()
    agent.tpm.measure(0, firmware)
    agent.tpm.measure(7, 1)
    return agent.start()


def listings(agent):
    """In ana's session."""
    return {kind: agent.run(kind, "list").ok for kind in ("secret", "key")}


def record(sample, make_agent):
    agent = boot(make_agent(anchor="tpm", vault={"pcrs": "0, 7"})).set_up()
    for name, role in {"ana": "operator", "mia": "manager", "max": "manager"}.items():
        agent.hire(name, role)

    def put(name, *policy):
        agent.run("secret", "put", name, *policy, stdin=name).ok

    agent.unlock("ana")
    put("destroyed")
    agent.unlock("tess")
    agent.enroll("ana", "left-thumb", "ana-thumb").ok
    agent.unlock("ana")
    put("by-pin", "--proof", "pin")
    put("by-both", "--proof", "finger-and-pin")
    put("for-a-while", "--reuse", "5m")
    put("for-the-session", "--reuse", "session")
    put("once-an-hour", *OPEN, "--rate-limit", "1/1h")
    put("never-expires", *OPEN, "--expires", "never")
    put("expired", *OPEN, "--expires", "1d")
    agent.run("key", "create", "safe", "--quorum", 2, "--role", "manager").ok
    made = agent.run("key", "create", "rotating", *OPEN, "--rotate-every", "30d", "--expires", "90d").ok
    put("dated", *OPEN, "--expires", made["expires"])
    for _ in range(2):
        agent.run("key", "rotate", "rotating").ok
    agent.run("key", "retire", "rotating", "--version", 1).ok
    agent.run("key", "create", "certified", *OPEN).ok
    certificate = certificate_for(crypto.public_key(agent, "certified"))
    agent.run("key", "set-certificate", "certified", stdin=certificate).ok

    # The calendar is back at today afterwards, so only the stored mark says that the item has expired.
    restart_at(agent, 2)
    wait_until(lambda: agent.run("audit", "show", "--event", "expired").ok["entries"])
    agent.restart().unlock("ana")
    sample.facts["listings"] = listings(agent)
    sample.facts["attester"] = agent.run("attestation", "key").ok["public_key"]
    sample.facts["public"] = {
        name: agent.run("key", "public", name).data.decode() for name in ("safe", "rotating")
    }
    sample.keep_device(agent)
