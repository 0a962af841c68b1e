"""`reader test` and `operator preview`."""

import pytest

from support.accounts import sign_in

pytest_plugins = ["support.accounts"]


def test_a_reader_test_names_the_finger_and_neither_proves_nor_misses(agent):
    assert agent.run("reader", "test", fingers=["ana"]).ok == {
        "recognised": True,
        "name": "ana",
        "finger": "right-index",
    }
    for name in [["ana"]] * 3 + [[]]:
        call = agent.run("reader", "test", *name, fingers=["stranger"])
        assert (call.status, call.result) == (1, {"recognised": False})
    status = agent.status()
    assert (status["operator"], status["lockout"]["misses"], agent.misses("ana")) == ("tess", 0, 0)
    assert agent.run("reader", "test", "tess").code == "not_enrolled"
    assert agent.run("reader", "test", "nobody").code == "not_found"

    waiting = agent.begin("reader", "test")
    waiting.wait_for("touch")
    agent.ask("Lock").ok
    assert waiting.ignore_touches().code == "cancelled"
    for command in [("reader", "test"), ("operator", "preview", "ana", "pin")]:
        agent.ask("Lock").ok
        assert agent.run(*command).code == "locked"
        agent.unlock("ana")
        assert agent.run(*command).code == "not_permitted"


def test_an_app_may_do_neither(agent, app_user):
    for command in [("reader", "test"), ("operator", "preview", "ana", "pin")]:
        assert agent.run(*command, user=app_user).code == "not_permitted"


@pytest.mark.parametrize(
    "change, command, kept",
    [
        ("fingers", "unenroll ana --ask-operator", {"sturdy"}),
        ("pin", "operator set-pin ana --ask-operator", {"sturdy", "fragile"}),
        ("removal", "operator remove ana", set()),
    ],
)
def test_a_preview_lists_what_the_change_then_ends(connect, peer, change, command, kept):
    agent = connect(peer)
    sign_in(agent).ok
    agent.run("secret", "put", "fragile", "--bind", "current-set", stdin="1").ok
    agent.run("key", "create", "sturdy", "--bind", "any-set").ok
    agent.run("key", "create", "shared", "--owner", "device", "--bind", "current-set").ok
    agent.unlock("tess")
    items = agent.run("operator", "preview", "ana", change).ok["items"]
    assert {item["name"] for item in items if item["kept_by_proof"]} == kept
    assert {"login", "approval-key"} <= {item["kind"] for item in items}
    assert [item["name"] for item in items if "operator" not in item] == ["shared"] * (change != "pin")
    done = agent.run(*command.split(), fingers="ana", new_pin="temporary" if change == "pin" else None)
    assert done.ok["items_destroyed"] == len(items) - len(kept)
