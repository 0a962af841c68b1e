"""Offline payments under seeded faults, failed reads and restores leave the ledger and the outbox equal.

A longer run: THUMBLATCH_SOAK=200 pytest -s payments/test_payment_offline_soak.py
"""

import os
import random
import signal
from collections import Counter
from decimal import Decimal

import pytest

from support.accounts import BO, PASSWORD, payment, sign_in
from support.failed_reads import fail_one_read
from support.offline import OFFLINE, RECEIPTS, outbox, queue
from support.relay import Relay
from support.system_bus import wait_until

pytest_plugins = ["support.accounts", "support.backups", "support.steps"]

PAYMENTS = int(os.environ.get("THUMBLATCH_SOAK", "22"))
# Too little for all of them, so that some refusals are true.
FUNDS = Decimal(200 * PAYMENTS)
FAULTS = [
    (None, {"drop": True}),
    (None, {"drop": True, "after": True}),
    ("agent", {"after": False}),
    (None, {"status": 503}),
    (None, {"status": 500, "after": True}),
    ("agent", {"after": True}),
    ("backend", {"after": False}),
    ("backend", {"after": True}),
    ("database", {"drop": True}),
    ("disk", {"after": True}),
    ("database", {"drop": True, "after": True}),
]


@pytest.mark.timeout(120 + 10 * PAYMENTS)
def test_no_offline_payment_is_doubled_lost_reordered_or_falsely_declined(
    connect, own_backend, back_up, make_stepper
):
    own_backend.add_account(BO, PASSWORD, "NGN", FUNDS)
    seeded, amounts, met = random.Random(5), {}, Counter()

    def restart():
        agent.restart(signal.SIGKILL).run("unlock", "ana", fingers="ana").ok

    def drain():
        """After a restore the backend holds what is not covered. No credit was lost, so decline it."""

        def is_empty():
            for each in own_backend.command("receipt", "list", "--held")["receipts"]:
                assert "the ledger does not cover it" in each["message"]
                own_backend.command("receipt", "decline", each["hash"])
            return agent.status().get("outbox", {}).get("queued") == 0

        wait_until(is_empty)

    with Relay(own_backend) as relay:
        agent = connect(relay, **OFFLINE, offline_count=1000, poll="1s")
        stepper = make_stepper(agent, reads=True)
        agent.unlock("ana")
        sign_in(agent, BO).ok
        backups, failed_reads = [back_up(own_backend)], []
        while len(amounts) < PAYMENTS:
            victim, how = FAULTS[met.total()] if met.total() < len(FAULTS) else seeded.choice(FAULTS)
            met[victim, *how.items()] += 1
            if seeded.random() < 0.3:
                backups.append(back_up(own_backend))
            fault = relay.fail(RECEIPTS, hold=True, **how)
            for _ in range(min(2, PAYMENTS - len(amounts))):
                values = {
                    "id": f"order-{len(amounts)}",
                    "amount": str(Decimal(seeded.randrange(1, 50000)) / 100),
                }
                amounts[values["id"]] = Decimal(values["amount"])
                if fault.reached.is_set() and met.total() > len(FAULTS) and seeded.random() < 0.2:
                    # The agent dies somewhere between the touch and its answer, and the app repeats the call.
                    call = agent.begin(*payment(**values), "--offline")
                    call.wait_for("touch")
                    agent.reader.touch("ana")
                    restart()
                    assert call.finish().code in (None, "outcome_unknown")
                    assert queue(agent, **values).code in (None, "declined")
                else:
                    assert queue(agent, **values).ok["outcome"] == "queued"
                fault.reached.wait()
            if victim == "agent":
                restart()
            if victim == "backend":
                own_backend.stop(signal.SIGKILL)
            if victim == "database":
                seeded.choice(backups).restore()
            if victim == "disk":
                # Only a new process has pages that it must read.
                agent.kill()
                failed_reads.append(fail_one_read(stepper, after=seeded.randrange(25)))
                agent.start()
                while (code := agent.run("unlock", "ana", fingers="ana").code) is not None:
                    assert code == "storage_failed"
            fault.release()
            if victim in ("disk", "database"):
                drain()
                stepper.watch()
            # A restore loses the newest tokens.
            if victim == "database" and agent.run("token", "--refresh").code == "sign_in_required":
                sign_in(agent, BO).ok
            if victim == "backend":
                own_backend.restart()
        drain()

    expected, balance = [], FUNDS
    for id, amount in amounts.items():
        expected.append((id, amount, amount <= balance))
        balance -= amount if amount <= balance else 0
    print(met, Counter(paid for *_, paid in expected))
    assert {paid for *_, paid in expected} == {True, False}
    assert [(id, Decimal(entry["amount"]), entry["outcome"]) for id, entry in outbox(agent).items()] == [
        (id, amount, "approved" if paid else "declined") for id, amount, paid in expected
    ]
    assert any(each.is_set() for each in failed_reads) and "as after a restore" in agent.log
    assert [
        (entry["envelope"]["reference"], Decimal(entry["envelope"]["amount"]), entry["status"] == "completed")
        for entry in own_backend.command("receipt", "list")["receipts"]
    ] == expected
    assert [
        (entry["envelope"]["reference"], Decimal(entry["amount"]))
        for entry in own_backend.payments()
        if entry["status"] == "completed"
    ] == [(id, amount) for id, amount, paid in expected if paid]
    assert Decimal(own_backend.balance(BO)) == balance
