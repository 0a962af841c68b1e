"""What the agent sends to the TPM, and when: a chip is slow, wears out, and can be listened to."""

import threading

import pytest

from support.accounts import payment
from support.clock import restart_at
from support.stock import OPEN, put_lasting, read_lasting, unlock
from support.tpm import tpm_anchor
from support.vault_files import TPMAnchor
from support.wiretap import Wiretap, name_of

pytest_plugins = ["support.accounts"]
pytestmark = tpm_anchor


class Recorder:
    def __init__(self, agent):
        self.names, self.traffic = [], b""
        self._changed = threading.Condition()
        self.tap = Wiretap(agent, self._relay)
        agent.restart()

    def _relay(self, command):
        response = self.tap.forward(command)
        with self._changed:
            self.names.append(name_of(command))
            self.traffic += command + response
            self._changed.notify_all()
        return response

    def take(self, once=None):
        """The commands since the last call. It first waits for the one called `once`."""
        with self._changed:
            self._changed.wait_for(lambda: once is None or once in self.names)
            names, self.names = self.names, []
        return names


@pytest.fixture
def record():
    recorders = []
    yield lambda agent: recorders.append(Recorder(agent)) or recorders[-1]
    for recorder in recorders:
        recorder.tap.server.close()


def after_the_touch(agent, recorder, *command, **options):
    recorder.take()
    call = agent.begin(*command, **options)
    call.wait_for("touch")
    recorder.take(once="Load")
    agent.reader.touch("ana")
    call.finish().ok
    return recorder.take()


def test_one_command_follows_the_match(shop, record):
    shop.run("key", "create", "receipts").ok
    shop.run("key", "create", "inbox", "--use", "decrypt").ok
    message = shop.ask("Encrypt", name="inbox", data=b"secret").data
    recorder = record(shop)
    assert shop.run("unlock", "ana", fingers="ana").ok and recorder.take()
    shop.run("unlock", "ana", fingers=["stranger", "ana"]).ok
    assert recorder.take() == []
    # The first payment after a start needs a new vault key, which must not wait for the touch either.
    for order in ("order-1", "order-2"):
        assert after_the_touch(shop, recorder, *payment(id=order)) == ["Sign"]
        assert after_the_touch(shop, recorder, "key", "sign", "receipts") == ["Sign"]
        assert after_the_touch(shop, recorder, "key", "decrypt", "inbox", stdin=message) == ["ECDH_ZGen"]


def test_a_wrong_pin_costs_a_new_vault_key_and_leaves_the_key_loaded(till, record):
    till.run("key", "create", "receipts", "--proof", "pin").ok
    recorder = record(till)
    unlock(till, "ana").ok
    recorder.take()
    call = till.begin("key", "sign", "receipts", "--use-pin")
    prompt = call.wait_for("prompt")["id"]
    recorder.take(once="Load")
    assert till.ask("AnswerPrompt", id=prompt, name="ana", pin="a wrong guess").code == "wrong_pin"
    assert [name for name in recorder.take() if name != "NV_ReadPublic"] == ["NV_Write", "NV_Write"]
    till.ask("AnswerPrompt", id=prompt, name="ana", pin="ana-pin-22").ok
    call.finish().ok
    assert recorder.take() == ["Sign"]


def test_a_day_of_payments_by_pin_costs_one_vault_key(shop, record):
    recorder = record(shop)
    unlock(shop, "ana").ok
    for number in range(10):
        shop.run(*payment(id=f"order-{number}", amount="1"), pin="ana-pin-22").ok
    assert recorder.take().count("NV_Write") == 2


def test_status_warns_while_the_rate_would_spend_the_budget_within_five_years(make_agent):
    """The budget allows one write a day."""
    agent = make_agent(vault={"write_budget": 1825}).set_up()
    agent.hire("ana")
    assert "warning" not in agent.status()["vault"]
    while agent.status()["vault"]["anchor_writes"] < 28:
        for role in ("manager", "operator"):
            agent.ask("SetRole", name="ana", role=role).ok
    assert "written 2 times a day" in agent.status()["vault"]["warning"]
    assert "warning" not in restart_at(agent, days=30).status()["vault"]


def test_status_counts_the_writes_and_warns_past_the_budget(make_agent, record):
    agent = make_agent()
    recorder = record(agent)
    agent.set_up().hire("ana")
    put_lasting(agent)
    read_lasting(agent.restart()).ok
    vault = agent.status()["vault"]
    assert vault["anchor_writes"] == recorder.take().count("NV_Write") == 8 and "warning" not in vault

    agent.restart(vault={"write_budget": 9, "rekey_on_pin": "no"})
    unlock(agent, "ana").ok
    assert "NV_Write" not in recorder.take() and "warning" not in agent.status()["vault"]
    unlock(agent.restart(vault={"rekey_on_pin": "yes"}), "ana").ok
    assert "10 times" in agent.status()["vault"]["warning"]
    assert any(c["name"] == "wear" for c in agent.ask("Doctor").ok["checks"] if c["state"] == "warning")


def test_neither_the_root_secret_nor_the_vault_key_crosses_the_bus_in_clear(make_agent, record):
    agent = make_agent()
    recorder = record(agent)
    agent.set_up().restart()
    agent.ask("CreateKey", name="k", **OPEN).ok
    agent.ask("Sign", name="k", data=b"x").ok
    agent.stop()
    chip = TPMAnchor(agent.tpm, (agent.state / "anchor" / "tpm.json").read_text())
    assert {"Unseal", "NV_Write", "NV_Read", "Sign"} <= set(recorder.take())
    for secret in (chip.root(), *chip.slots()):
        assert len(secret) == 32 and secret not in recorder.traffic
