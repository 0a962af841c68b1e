"""An app, the bridge and an outsider, each under a Unix user of its own."""

from support.agent import PINS
from support.bridge import BRIDGE_USER

pytest_plugins = ["support.accounts", "support.bridge"]


def test_neither_an_app_nor_a_bridge_reaches_the_others_items_or_payments(shop, app_user, make_bridge):
    bridge, roots = make_bridge(shop, user=BRIDGE_USER), make_bridge(shop)
    pin = PINS["ana"]
    shop.run("secret", "put", "mine", "--proof", "pin", "--exportable", stdin="the app's", user=app_user).ok
    shop.run("key", "create", "mine", user=app_user).ok
    paid = ("approve", "--id", "app-1", "--amount", "1.00", "--currency", "NGN", "--payee", "shop")
    shop.run(*paid, pin=pin, user=app_user).ok
    for other in (bridge, roots):
        assert other.ask("ListSecrets").ok["secrets"] == other.ask("ListKeys").ok["keys"] == []
        for method in ("GetSecret", "RenewSecret", "DeleteSecret", "GetPublicKey", "RotateKey", "DeleteKey"):
            assert other.ask(method, name="mine").code == "not_found", method
            assert other.ask(method, name="mine", for_user=str(app_user[0])).code == "not_permitted", method
        assert other.ask("ListPayments").ok["payments"] == []
        assert other.ask("GetPayment", id="app-1").code == "not_found"
    assert len(shop.ask("ListPayments").ok["payments"]) == 1

    bridge.ask("PutSecret", name="page", data=b"the page's").ok
    bridge.ask("PutSecret", name="mine", data=b"the page's too", proof="pin").ok
    for command in ("get", "renew", "export", "delete"):
        assert shop.run("secret", command, "page", user=app_user).code == "not_found", command
        call = shop.run("secret", command, "page", "--for-user", BRIDGE_USER[0], user=app_user)
        assert call.code == "not_permitted", command
    assert shop.run("secret", "get", "mine", pin=pin, user=app_user).data == b"the app's"
    assert bridge.ask("GetSecret", name="mine", pin=pin).data == b"the page's too"

    shop.restart(backend={"users": app_user[0]}).unlock("ana")
    assert bridge.ask("GetToken").code == "not_permitted"
    assert make_bridge(shop, user=(61041,)).ask("Status").code == "not_permitted"


def test_the_bridges_user_cannot_administer_on_the_socket_either(agent, as_root):
    """What is left if the bridge itself is taken over, in a technician's session."""
    before = agent.ask("ListOperators").ok
    for command in [
        "operator remove ana",
        "operator set-role ana technician",
        "operator unblock ana",
        "enroll ana left-thumb --consent",
        "unenroll ana",
        "audit show",
        "audit export",
        "audit seal",
        "doctor",
        "reseal",
        "reset --confirm",
    ]:
        call = agent.run(*command.split(), user=BRIDGE_USER)
        assert (call.code, call.kinds) == ("not_permitted", []), command
    for command in ["operator add eve", "operator set-pin ana", "recover eve", "setup eve"]:
        call = agent.run(*command.split(), new_pin="new-pin-9", user=BRIDGE_USER)
        assert (call.code, call.kinds) == ("not_permitted", []), command
    assert agent.ask("ListOperators").ok == before
