"""Payments under seeded faults, failed reads and restores leave the ledger and the outbox equal.

A longer run: THUMBLATCH_SOAK=1000 pytest -s payments/test_payment_soak.py
"""

import os
import random
import signal
from collections import Counter
from decimal import Decimal

import pytest

from support.accounts import BO, PASSWORD, TOPUP, pay_until, payment, sign_in
from support.failed_reads import fail_one_read
from support.offline import outbox as listing
from support.relay import Relay
from support.system_bus import wait_until

pytest_plugins = ["support.accounts", "support.backups", "support.steps"]

PAYMENTS, FUNDS = int(os.environ.get("THUMBLATCH_SOAK", "20")), Decimal("1000000.00")
FAULTS = [
    (None, None),
    (None, {"drop": True}),
    (None, {"drop": True, "after": True}),
    (None, {"status": 503}),
    (None, {"status": 500, "after": True}),
    *(
        (victim, {"hold": True, "after": after})
        for victim in ("agent", "backend", "database")
        for after in (False, True)
    ),
    ("database", {"hold": True, "after": True, "drop": True}),
    *[("disk", None)] * 3,
]


@pytest.mark.timeout(120 + 10 * PAYMENTS)
def test_no_payment_is_doubled_lost_or_falsely_declined(connect, own_backend, back_up, make_stepper):
    own_backend.add_account(BO, PASSWORD, "NGN", FUNDS)
    seeded, told = random.Random(5), {}

    def moved():
        return [entry for entry in own_backend.payments() if entry["status"] == "completed"]

    with Relay(own_backend) as relay:
        agent = connect(relay, orders="yes", idempotent="yes")
        stepper = make_stepper(agent, reads=True)
        agent.unlock("ana")
        sign_in(agent, BO).ok
        backups, failed_reads = [back_up(own_backend)], []
        for number in range(PAYMENTS):
            values = {"id": f"order-{number}", "amount": str(Decimal(seeded.randrange(1, 50000)) / 100)}
            victim, how = FAULTS[number] if number < len(FAULTS) else seeded.choice(FAULTS)
            if seeded.random() < 0.2:
                backups.append(back_up(own_backend))
            if victim == "disk":
                # Only a new process has pages that it must read.
                agent.restart().run("unlock", "ana", fingers="ana").ok
                failed_reads.append(fail_one_read(stepper, after=seeded.randrange(2)))
            fault = how and relay.fail(TOPUP, **how)
            call = pay_until(agent, fault, **values) if fault else agent.begin(*payment(**values))
            if victim == "agent":
                agent.restart(signal.SIGKILL).run("unlock", "ana", fingers="ana").ok
            if victim == "backend":
                own_backend.stop(signal.SIGKILL)
            if victim == "database":
                seeded.choice(backups).restore()
            if fault:
                fault.release()
            call.finish("ana")
            if victim == "backend":
                own_backend.restart()
            if victim == "disk":
                stepper.watch()
            # A restore loses the newest tokens.
            if victim == "database" and agent.run("token", "--refresh").code == "sign_in_required":
                sign_in(agent, BO).ok
            if victim in ("disk", "database") and call.code not in (None, "declined", "outcome_unknown"):
                call = agent.run(*payment(**values), fingers="ana")
            # Some apps repeat the call, and race the agent's own question.
            if call.code == "outcome_unknown" and seeded.random() < 0.5:
                call = agent.run(*payment(**values), fingers="ana")
            told[values["id"]] = call.code or "approved"
        watcher = agent.restart().watch()
        while agent.status()["outbox"]["outcome_unknown"]:
            watcher.wait_for("payment_settled")
        agent.unlock("ana")
        outbox = listing(agent)
        approved = sorted(
            (id, entry["amount"]) for id, entry in outbox.items() if entry["outcome"] == "approved"
        )
        wait_until(lambda: len(moved()) >= len(approved))

    print(Counter((told[id], entry["outcome"]) for id, entry in outbox.items()))
    assert outbox.keys() == told.keys()
    assert all(told[id] in ("outcome_unknown", entry["outcome"]) for id, entry in outbox.items())
    assert {entry["outcome"] for entry in outbox.values()} == {"approved", "declined"}
    assert any(each.is_set() for each in failed_reads) and "as after a restore" in agent.log
    assert own_backend.command("receipt", "list", "--held")["receipts"] == []
    assert sorted((entry["envelope"]["reference"], entry["amount"]) for entry in moved()) == approved
    assert Decimal(own_backend.balance(BO)) == FUNDS - sum(Decimal(amount) for _, amount in approved)
