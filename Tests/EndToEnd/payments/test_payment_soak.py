"""Payments under seeded faults leave the backend's ledger and the device's outbox equal.

A longer run: THUMBLATCH_SOAK=1000 pytest -s payments/test_payment_soak.py
"""

import os
import random
import signal
from collections import Counter
from decimal import Decimal

import pytest

from support.accounts import BO, PASSWORD, TOPUP, pay_until, payment, sign_in
from support.relay import Relay

pytest_plugins = ["support.accounts"]

PAYMENTS, FUNDS = int(os.environ.get("THUMBLATCH_SOAK", "20")), Decimal("1000000.00")
FAULTS = [
    (None, None),
    (None, {"drop": True}),
    (None, {"drop": True, "after": True}),
    (None, {"status": 503}),
    (None, {"status": 500, "after": True}),
    *((victim, {"hold": True, "after": after}) for victim in ("agent", "backend") for after in (False, True)),
]


@pytest.mark.timeout(120 + 10 * PAYMENTS)
def test_no_payment_is_doubled_lost_or_falsely_declined(connect, own_backend):
    own_backend.add_account(BO, PASSWORD, "NGN", FUNDS)
    seeded, told = random.Random(5), {}
    with Relay(own_backend) as relay:
        agent = connect(relay, orders="yes", idempotent="yes")
        sign_in(agent, BO).ok
        for number in range(PAYMENTS):
            values = {"id": f"order-{number}", "amount": str(Decimal(seeded.randrange(1, 50000)) / 100)}
            victim, how = FAULTS[number] if number < len(FAULTS) else seeded.choice(FAULTS)
            fault = how and relay.fail(TOPUP, **how)
            call = pay_until(agent, fault, **values) if fault else agent.begin(*payment(**values))
            if victim == "agent":
                agent.restart(signal.SIGKILL).run("unlock", "ana", fingers="ana").ok
            if victim == "backend":
                own_backend.stop(signal.SIGKILL)
            if fault:
                fault.release()
            call.finish("ana")
            if victim == "backend":
                own_backend.restart()
            # Some apps repeat the call, and race the agent's own question.
            if call.code == "outcome_unknown" and seeded.random() < 0.5:
                call = agent.run(*payment(**values), fingers="ana")
            told[values["id"]] = call.code or "approved"
        watcher = agent.restart().watch()
        while agent.status()["outbox"]["outcome_unknown"]:
            watcher.wait_for("payment_settled")

    agent.unlock("ana")
    outbox = {entry["id"]: entry for entry in agent.run("payment", "list", "--limit", 1000).ok["payments"]}
    print(Counter((told[id], entry["outcome"]) for id, entry in outbox.items()))
    assert outbox.keys() == told.keys()
    assert all(told[id] in ("outcome_unknown", entry["outcome"]) for id, entry in outbox.items())
    assert {entry["outcome"] for entry in outbox.values()} == {"approved", "declined"}
    approved = sorted((id, entry["amount"]) for id, entry in outbox.items() if entry["outcome"] == "approved")
    moved = [entry for entry in own_backend.payments() if entry["status"] == "completed"]
    assert sorted((entry["envelope"]["reference"], entry["amount"]) for entry in moved) == approved
    assert Decimal(own_backend.balance(BO)) == FUNDS - sum(Decimal(amount) for _, amount in approved)
