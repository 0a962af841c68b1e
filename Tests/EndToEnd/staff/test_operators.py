"""Who may change operators, and on what proof."""

from support.agent import PINS
from support.faketime import Clock

NEW, TEMPORARY = "a-new-pin", "temporary-pin"
CHANGES = [
    "operator add bo",
    "operator remove ana",
    "operator set-role ana technician",
    "operator rename ana anna",
    "operator unblock ana",
    "operator set-pin ana --reset",
    "enroll mia left-thumb --consent",
    "unenroll ana",
]


def roster(agent):
    return {entry["name"]: entry for entry in agent.run("operator", "list").ok["operators"]}


def try_changes(agent, **options):
    """The error codes of `CHANGES`, which must leave the operators as they were."""
    before = roster(agent)
    codes = set()
    for change in CHANGES:
        new_pin = NEW if " add " in change or "set-pin" in change else None
        codes.add(agent.run(*change.split(), new_pin=new_pin, **options).code)
    assert roster(agent) == before
    return codes


def test_adding_changing_and_removing(agent):
    name = "Zoë O'Brien; --"
    added = agent.run("operator", "add", name, "--role", "manager", new_pin=NEW).ok
    assert (added["name"], added["role"], added["operator"]) == (name, "manager", "tess")
    assert agent.run("operator", "add", "ZOE\u0308 o'brien; --", new_pin=NEW).code == "already_exists"
    assert agent.run("operator", "add", "bo", new_pin="12345").code == "invalid_request"
    assert agent.run("operator", "add", "b\x1b[2Jo", new_pin=NEW).code == "invalid_request"
    assert agent.run("operator", "add", "b" * 129, new_pin=NEW).code == "too_large"
    assert agent.run("operator", "remove", "bo").code == "not_found"
    assert agent.run("operator", "remove", "tess").code == "not_permitted"
    assert agent.run("operator", "set-role", "tess", "manager").code == "not_permitted"

    agent.run("operator", "remove", "ana").ok
    assert agent.reader.command("LIST") == ""
    agent.reader.enrolled.clear()
    assert agent.run("unlock", "ana", pin=PINS["ana"]).code == "not_found"
    agent.run("operator", "set-role", name, "technician").ok
    agent.run("operator", "remove", "tess").ok
    assert agent.status()["state"] == "locked"
    assert {name: entry["role"] for name, entry in roster(agent.restart()).items()} == {name: "technician"}
    assert agent.run("unlock", name.upper(), pin=NEW).ok["operator"] == name


def test_a_renamed_operator_keeps_their_pin_fingers_and_items(agent):
    agent.unlock("ana")
    agent.run("secret", "put", "note", stdin="kept").ok
    agent.unlock("tess")
    assert agent.run("operator", "rename", "ana", "TESS").code == "already_exists"
    assert agent.run("operator", "rename", "ana", " ").code == "invalid_request"
    assert agent.run("operator", "rename", "bo", "bob").code == "not_found"
    assert agent.run("operator", "rename", "ana", "Ana").ok["name"] == "Ana"
    renamed = agent.run("operator", "rename", "ana", "Ольга").ok
    assert (renamed["name"], renamed["items_destroyed"]) == ("Ольга", 0)
    agent.run("operator", "rename", "tess", "Tessa").ok
    assert agent.status()["operator"] == "Tessa"
    assert len(agent.run("audit", "show", "--event", "renamed", "--operator", "Ольга").ok["entries"]) == 2

    assert agent.restart().run("unlock", "ana", pin=PINS["ana"]).code == "not_found"
    assert agent.run("unlock", fingers="ana").ok["operator"] == "Ольга"
    agent.run("unlock", "ольга", pin=PINS["ana"]).ok
    assert agent.run("secret", "get", "note", fingers="ana").data == b"kept"


def test_a_change_needs_a_technicians_session_and_an_administrator(agent, app_user, admin_user):
    agent.hire("mia", "manager", finger=False)
    agent.hire("max", "manager", finger=False)
    assert try_changes(agent, user=app_user) == {"not_permitted"}
    assert agent.run("operator", "set-role", "ana", "manager", user=admin_user).ok["role"] == "manager"
    agent.unlock("max")
    assert try_changes(agent) == {"not_permitted"}
    agent.run("lock", user=app_user).ok
    assert try_changes(agent, user=admin_user) == {"locked"}
    assert agent.run("unlock", fingers="ana", user=app_user).ok["operator"] == "ana"


def test_only_the_owner_sets_a_device_up_and_an_outsider_gets_nothing(make_agent, app_user, admin_user):
    agent = make_agent()
    for user in (app_user, admin_user):
        assert agent.run("setup", "eve", new_pin=NEW, user=user).code == "not_permitted"
    agent.set_up()
    for command in ["status", "watch", "lock", "activity", "unlock", "operator list", "secret list"]:
        call = agent.run(*command.split(), user=(61030,))
        assert (call.code, call.kinds) == ("not_permitted", []), command
    assert str(app_user[1]) in call.error["message"]
    assert agent.status()["operator"] == "tess"


def test_a_technician_is_asked_again_after_five_minutes_without_a_step(agent):
    agent.configure(lock={"idle": "1h"})
    clock = Clock(agent)
    agent.unlock("tess")
    for _ in range(2):
        clock.skip(200)
        assert agent.run("operator", "unblock", "ana").kinds == []
    clock.skip(301)
    agent.run("activity").ok
    assert agent.run("operator", "remove", "ana", pin=PINS["ana"]).code == "wrong_pin"
    call = agent.run("operator", "remove", "ana", pin=PINS["tess"])
    assert (call.events[0]["purpose"], call.ok["operator"]) == ("Remove ana", "tess")


def test_a_temporary_pin_must_be_replaced_before_anything_unlocks(agent, app_user):
    assert agent.run("operator", "add", "bo", "--temporary", new_pin=TEMPORARY).ok["pin_change_required"]
    agent.enroll("bo", "left-index", "bo").ok
    agent.run("lock").ok
    assert agent.run("unlock", "bo", pin=TEMPORARY).code == "pin_change_required"
    assert agent.run("unlock", fingers="bo").code == "pin_change_required"

    def replace(old, new):
        return agent.run("operator", "set-pin", "bo", pin=old, new_pin=new, user=app_user)

    assert replace("wrong-pin", NEW).code == "wrong_pin"
    assert replace(TEMPORARY, TEMPORARY).code == "invalid_request"
    assert replace(TEMPORARY, NEW).ok["pin_change_required"] is False
    assert agent.status()["state"] == "locked"
    assert agent.run("unlock", "bo", pin=TEMPORARY).code == "wrong_pin"
    assert agent.run("unlock", "bo", pin=NEW).ok["operator"] == "bo"


def test_operators_change_their_own_pin_on_a_fresh_proof_and_lose_nothing(till, app_user):
    till.run("secret", "put", "token", stdin=b"kept").ok
    call = till.run("operator", "set-pin", "ana", new_pin=NEW, fingers=["ana"], user=app_user)
    assert (call.ok["items_destroyed"], call.ok["pin_change_required"]) == (0, False)
    assert till.run("operator", "set-pin", "tess", new_pin=NEW, user=app_user).code == "not_permitted"
    assert till.run("secret", "get", "token", fingers=["ana"]).data == b"kept"

    # A finger alone must not choose the PIN that guards an item.
    till.run("secret", "put", "guarded", "--proof", "finger-and-pin", stdin=b"x").ok
    call = till.begin("operator", "set-pin", "ana", new_pin=PINS["ana"], user=app_user)
    prompt = call.wait_for("prompt")
    assert prompt["methods"] == ["pin"]
    till.run("prompt", "pin", prompt["id"], "ana", pin=NEW).ok
    call.finish().ok
    assert till.unlock("ana")["operator"] == "ana"


def test_a_pin_reset_keeps_items_only_with_the_operators_own_proof(till):
    till.run("secret", "put", "lasting", "--bind", "any-set", stdin=b"kept").ok

    def reset(*flags, **options):
        till.unlock("tess")
        return till.run("operator", "set-pin", "ana", *flags, new_pin=TEMPORARY, **options)

    def return_to_work():
        assert till.run("unlock", "ana", fingers="ana").code == "pin_change_required"
        till.run("operator", "set-pin", "ana", pin=TEMPORARY, new_pin=PINS["ana"]).ok
        till.unlock("ana")

    refused = reset()
    assert refused.code == "not_permitted" and "--ask-operator" in refused.error["message"]
    assert reset("--ask-operator", "--reset").code == "invalid_request"
    assert reset("--ask-operator", pin=PINS["tess"]).code == "wrong_pin"
    asked = reset("--ask-operator", fingers=["ana"]).ok
    assert (asked["operator"], asked["items_destroyed"], asked["pin_change_required"]) == ("ana", 0, True)
    return_to_work()
    assert till.run("secret", "get", "lasting", fingers="ana").data == b"kept"
    assert reset("--reset").ok["items_destroyed"] == 1
    return_to_work()
    assert till.run("secret", "get", "lasting").code == "enrollment_changed"


def test_operators_remove_their_own_fingers_and_add_them_only_where_allowed(till, app_user):
    refused = till.enroll("ana", "left-index", (), user=app_user)
    assert (refused.code, refused.error["action"]) == ("not_permitted", "call_technician")
    till.restart(reader={"self_enroll": "yes"}).unlock("ana")
    assert till.enroll("tess", "left-index", (), user=app_user).code == "not_permitted"
    assert till.enroll("ana", "left-index", ["second"] * 3, user=app_user).code == "locked_out"
    added = till.enroll("ana", "left-index", "second", pin=PINS["ana"], user=app_user).ok
    assert (added["fingers"], added["operator"]) == (["right-index", "left-index"], "ana")
    removed = till.run("unenroll", "ana", "right-index", fingers=["second"], user=app_user).ok
    assert (removed["fingers"], till.status()["operator"]) == (["left-index"], "ana")


def test_a_pin_reset_needs_a_flag_to_destroy_a_current_set_secret(till):
    till.run("secret", "put", "token", stdin=b"kept").ok
    till.unlock("tess")
    refused = till.run("operator", "set-pin", "ana", new_pin=TEMPORARY)
    assert refused.code == "not_permitted" and "--reset" in refused.error["message"]
    till.unlock("ana")
    assert till.run("secret", "get", "token", fingers="ana").data == b"kept"
    till.unlock("tess")
    assert till.run("operator", "set-pin", "ana", "--reset", new_pin=TEMPORARY).ok["items_destroyed"] == 1


def test_a_technician_who_is_demoted_during_an_enrollment_does_not_complete_it(agent):
    agent.hire("max", "technician", finger=False)
    enrolling = agent.begin("enroll", "ana", "left-thumb", "--consent")
    enrolling.wait_for("touch")
    agent.run("operator", "set-role", "tess", "manager").ok
    assert enrolling.ignore_touches().code == "not_permitted"
    assert roster(agent)["ana"]["fingers"] == ["right-index"]
