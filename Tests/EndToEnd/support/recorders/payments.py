"""A payment in each state that the `file` and `tpm` samples lack, and the device's link to its backend."""

from support.accounts import ANA, PASSWORD, TOPUP, VERIFY, pay, payment, sign_in
from support.approvals import approve
from support.backend_fleet import join_code
from support.offline import RECEIPTS, drain, outbox, queue
from support.releases import Gateway

ACKNOWLEDGE = "/device/v1/orders/acknowledge"
VAULT = {"max_payments": 10}
SERVER_PIN = "246810"


def settings(gateway):
    main = gateway.settings["backend main"] | {"push_url": gateway.backend.url + "/push"}
    return {"backend main": main, "vault": VAULT}


def refund(of):
    return "--action", "refund", "--field", f"refundOf={of}"


def record_vouching(sample, make_agent, gateway):
    """A second device, whose cashier has no password login, and whose key the backend has yet to hear of."""
    backend = gateway.backend
    backend.add_account("cy", PASSWORD, "NGN", "100.00")
    backend.command("roster", "add", "cy", "--account", "cy")
    agent = make_agent(**settings(gateway)).set_up()
    agent.run("join", "--join-file", "-", stdin=join_code(backend)).ok
    agent.enroll("cy", "right-index", "cy").ok
    agent.run("unlock", "cy", fingers="cy").ok
    upload = gateway.fail(RECEIPTS, hold=True, drop=True)
    queue(agent, finger="cy", amount="1").ok
    upload.reached.wait()
    sample.keep_device(agent, "vouching")


def record(sample, make_agent):
    with Gateway(sample.folder.parent, None, sample.address(4)) as gateway:
        backend = gateway.backend
        backend.add_account(ANA, PASSWORD, "NGN", "100.00")
        backend.command("account", "set-pin", ANA, "--pin-file", "-", stdin=SERVER_PIN)
        record_vouching(sample, make_agent, gateway)
        agent = make_agent(**settings(gateway)).set_up()
        agent.hire("ana")
        agent.run("unlock", "ana", fingers="ana").ok
        sign_in(agent).ok
        for number in range(6):
            pay(agent, id=f"old-{number}", amount="1").ok

        sample.facts["approval"] = approve(agent, "--id", "void").ok["token"]
        sale = sample.facts["sale"] = pay(agent, id="sale", amount="20").ok["transaction_id"]
        pay(agent, *refund(sale), id="refunded", amount="5").ok
        agent.run(*payment(id="by-server-pin", amount="2"), "--server-pin-file", "-", stdin=SERVER_PIN).ok
        sealed = "--field", "card=4111", "--sensitive", "card"
        agent.run("authorize", *payment(id="handed-over")[1:], *sealed, fingers="ana").ok
        gateway.fail(VERIFY, status=503)
        assert pay(agent, id="unsent", amount="3").code == "server_error"
        queue(agent, id="refused", amount="400").ok
        drain(agent)

        # A backend that cannot be asked leaves the outcome to a person.
        agent.restart(backend={"orders": "no", "offline": "no", "idempotent": "no"}).unlock("ana")
        gateway.fail(TOPUP, drop=True)
        assert pay(agent, id="resolved").code == "outcome_unknown"
        agent.run("payment", "resolve", "resolved", "--outcome", "declined", fingers="ana").ok

        agent.restart(**settings(gateway)).unlock("ana")
        gateway.fail(RECEIPTS, body={"success": True, "data": {"status": "pending"}})
        again = gateway.fail(RECEIPTS, hold=True, drop=True)
        queue(agent, id="held", amount="7").ok
        queue(agent, *refund(sale), id="queued-refund", amount="4").ok
        again.reached.wait()
        sample.facts["outbox"] = outbox(agent)
        assert "old-0" not in sample.facts["outbox"] and agent.status()["outbox"]["held"] == 1

        # The device has obeyed an order, and the backend has not heard so.
        unheard = gateway.fail(ACKNOWLEDGE, hold=True, drop=True)
        backend.command("device", "lock", agent.status()["vault"]["device"])
        unheard.reached.wait()
        sample.keep_device(agent)
    sample.keep_database(backend.database)
