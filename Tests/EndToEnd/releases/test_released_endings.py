"""What a reset or a revocation under a release left undone is still done."""

from support.accounts import ANA
from support.agent import PINS
from support.backend import Backend
from support.samples import of_each_release
from support.system_bus import wait_until

pytest_plugins = ["support.samples"]
pytestmark = of_each_release("endings")


def test_the_chip_is_cleared_and_the_next_log_tells_of_the_reset(sample):
    agent = sample.device("reset")
    # The virtual chip starts empty, so only the driver's log shows what it is told.
    agent.start(wrapper=["sh", "-c", 'exec "$0" "$@" >&2'], environment={"G_MESSAGES_DEBUG": "all"})
    wait_until(
        lambda: "Deleting print ana" in agent.log and not (agent.state / "chip-erasures.json").exists()
    )
    first = agent.set_up().run("audit", "show").ok["entries"][0]
    assert first["event"] == "reset" and sample.facts["id"] in first["detail"]


def test_the_payment_that_the_reset_saved_is_paid(sample, folder):
    saved = sample.folder / "reset" / "state" / f"payments-{sample.facts['id']}.jsonl"
    with Backend(folder, database=sample.restore_database(folder / "backend.db")) as backend:
        (receipt,) = backend.command("receipt", "import", saved)["receipts"]
        backend.command("receipt", "release", receipt["hash"])
        assert backend.balance(ANA) == "87.50"


def test_a_revoked_device_stays_shut_until_it_is_reset(sample):
    agent = sample.device("revoked").start()
    assert agent.run("unlock", "tess", pin=PINS["tess"]).code == "device_revoked"
    agent.run("reset", "--confirm").ok
    assert agent.set_up().status()["operator"] == "tess"
