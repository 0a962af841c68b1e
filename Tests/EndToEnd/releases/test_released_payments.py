"""No payment that a release stored is lost or paid twice, whichever state it was in."""

from support import releases
from support.accounts import ANA, pay, pay_untouched, payment
from support.approvals import approve, checked
from support.backend_client import sql
from support.offline import RECEIPTS, drain, outbox
from support.recorders.payments import ACKNOWLEDGE, refund, settings
from support.samples import of_each_release

pytest_plugins = ["support.samples"]


@of_each_release("payments")
def test_each_payment_goes_on_from_its_state(sample, folder):
    with releases.Gateway(
        folder, sample.restore_database(folder / "backend.db"), sample.address(4)
    ) as gateway:
        backend, sale = gateway.backend, sample.facts["sale"]
        topic = push_topic(backend)
        upload = gateway.fail(RECEIPTS, hold=True)
        agent = sample.device(**settings(gateway)).start()
        gateway.wait_until(lambda: ACKNOWLEDGE in gateway.answered)
        assert len(agent.run("audit", "show", "--event", "order").ok["entries"]) == 1

        watcher = agent.watch()
        assert watcher.wait_for("payment_settled", payment="refused")["outcome"] == "declined"
        agent.run("unlock", "ana", fingers="ana").ok
        assert releases.differences(sample.facts["outbox"], outbox(agent)) == []
        assert (agent.status()["outbox"]["held"], backend.balance(ANA)) == (1, "77.00")
        upload.release()
        drain(agent)
        assert backend.balance(ANA) == "74.00"

        assert pay_untouched(agent, *refund(sale), id="refunded", amount="5").ok["action"] == "refund"
        assert pay_untouched(agent, id="by-server-pin", amount="2").ok["method"] == "server-pin"
        assert pay_untouched(agent, id="handed-over").code == "already_exists"
        assert pay_untouched(agent, id="resolved").code == "declined"
        assert pay(agent, id="unsent", amount="3").ok["balance"] == "71.00"
        key = sample.facts["outbox"]["unsent"]["idempotency_key"]
        assert backend.payments()[-1]["envelope"]["id"] == key
        assert pay(agent, *refund(sale), id="too-much", amount="11.01").code == "declined"
        assert pay(agent, *refund(sale), id="the-rest", amount="11").ok["balance"] == "82.00"

        # A vault from before 0.3.0 has no key for approvals until now.
        keys, voided = agent.run("jwks").ok, approve(agent, "--id", "void").ok["token"]
        assert checked(voided, keys, options={"verify_exp": False})["approver"] == "ana"
        assert voided == sample.facts.get("approval", voided)

        # Nothing is polled, so only a push brings this order.
        backend.command("device", "lock", agent.status()["vault"]["device"])
        watcher.wait_for("locked", reason="order")
        assert push_topic(backend) == topic

        if "vouching" in sample.facts:
            till = sample.device("vouching", **settings(gateway)).start()
            drain(till)
            till.run("unlock", "cy", fingers="cy").ok
            assert till.run(*payment(id="online", amount="2"), fingers=["cy"]).ok["balance"] == "97.00"
            assert len(backend.command("key", "list", "cy")["keys"]) == 1


def push_topic(backend):
    ((address,),) = sql(backend, "SELECT push_address FROM devices ORDER BY registered DESC LIMIT 1")
    return address.rpartition("/")[2]
