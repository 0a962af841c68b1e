"""What is left of a device that was reset with a payment queued and its reader away, and of a revoked one."""

from support.accounts import ANA, PASSWORD, sign_in
from support.backend import Backend
from support.offline import OFFLINE, queue
from support.readers import NoReader


def record(sample, make_agent):
    with Backend(sample.folder.parent / "backend") as backend:
        backend.add_account(ANA, PASSWORD, "NGN", "100.00")
        main = OFFLINE | {"dialect": "webauthn", "url": backend.url, "rp_id": "localhost", "poll": "1s"}
        revoked, reset = agents = [make_agent(backend=main).set_up() for _ in range(2)]
        for agent in agents:
            agent.hire("ana")
            agent.unlock("ana")
            sign_in(agent).ok
        watcher = revoked.watch()
        backend.command("device", "revoke", revoked.status()["vault"]["device"])
        watcher.wait_for("order", order="revoke_device")
        sample.keep_device(revoked, "revoked")
    sample.keep_database(backend.database)

    queue(reset).ok
    sample.facts["id"] = reset.status()["vault"]["device"]
    reset.stop()
    reset.reader = NoReader(reset.folder)
    assert reset.start().run("reset", "--confirm").ok["payments_saved"] == 1
    assert (reset.state / "chip-erasures.json").exists()
    sample.keep_device(reset, "reset")
