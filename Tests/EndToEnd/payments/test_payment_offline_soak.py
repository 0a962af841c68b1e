"""Offline payments under seeded faults leave the backend's ledger and the device's outbox equal.

A longer run: THUMBLATCH_SOAK=200 pytest -s payments/test_payment_offline_soak.py
"""

import os
import random
import signal
from collections import Counter
from decimal import Decimal

import pytest

from support.accounts import BO, PASSWORD, payment, sign_in
from support.offline import OFFLINE, RECEIPTS, drain, outbox, queue
from support.relay import Relay

pytest_plugins = ["support.accounts"]

PAYMENTS = int(os.environ.get("THUMBLATCH_SOAK", "16"))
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
]


@pytest.mark.timeout(120 + 10 * PAYMENTS)
def test_no_offline_payment_is_doubled_lost_reordered_or_falsely_declined(connect, own_backend):
    own_backend.add_account(BO, PASSWORD, "NGN", FUNDS)
    seeded, amounts, met = random.Random(5), {}, Counter()

    def restart():
        agent.restart(signal.SIGKILL).run("unlock", "ana", fingers="ana").ok

    with Relay(own_backend) as relay:
        agent = connect(relay, **OFFLINE, offline_count=1000, poll="1s")
        sign_in(agent, BO).ok
        while len(amounts) < PAYMENTS:
            victim, how = FAULTS[met.total()] if met.total() < len(FAULTS) else seeded.choice(FAULTS)
            met[victim, *how.items()] += 1
            fault = relay.fail(RECEIPTS, hold=True, **how)
            for _ in range(min(2, PAYMENTS - len(amounts))):
                values = {
                    "id": f"order-{len(amounts)}",
                    "amount": str(Decimal(seeded.randrange(1, 50000)) / 100),
                }
                amounts[values["id"]] = Decimal(values["amount"])
                if fault.reached.is_set() and len(amounts) > 16 and seeded.random() < 0.2:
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
            fault.release()
            if victim == "backend":
                own_backend.restart()
        drain(agent)

    expected, balance = [], FUNDS
    for id, amount in amounts.items():
        expected.append((id, amount, amount <= balance))
        balance -= amount if amount <= balance else 0
    print(met, Counter(paid for *_, paid in expected))
    assert {paid for *_, paid in expected} == {True, False}
    assert [(id, Decimal(entry["amount"]), entry["outcome"]) for id, entry in outbox(agent).items()] == [
        (id, amount, "approved" if paid else "declined") for id, amount, paid in expected
    ]
    assert [
        (entry["envelope"]["reference"], Decimal(entry["amount"]), entry["status"] == "completed")
        for entry in own_backend.payments()
    ] == expected
    assert Decimal(own_backend.balance(BO)) == balance
