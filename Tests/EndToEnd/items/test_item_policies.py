"""Who gets a secret or the use of a key, and on what proof."""

import itertools
import time

from support import crypto
from support.agent import ADMINS, APPS, PINS
from support.tpm import both_anchors

OPEN = ("--owner", "device", "--proof", "none")


def make(agent, name, *policy, **options):
    """A secret and a key of one name and policy."""
    agent.run("secret", "put", name, *policy, stdin=name, **options).ok
    return agent.run("key", "create", name, *policy, **options).ok


def uses(agent, name, *flags, **options):
    """Reads the secret and signs with the key, which must end alike. Returns the error code or the method."""
    secret = agent.run("secret", "get", name, *flags, **options)
    signed = agent.run("key", "sign", name, *flags, stdin="text", **options)
    assert (secret.code, secret.kinds) == (signed.code, signed.kinds)
    if secret.code:
        return secret.code
    assert secret.data == name.encode() and secret.ok["method"] == signed.ok["method"]
    key = agent.run("key", "public", name, *flags, user=options.get("user")).data
    crypto.serialization.load_pem_public_key(key).verify(signed.data, b"text", crypto.ECDSA)
    return secret.ok["method"]


def test_each_proof_takes_what_it_names_and_nothing_less(till):
    pin = PINS["ana"]
    for owner in ("operator", "device"):
        for proof in ("finger", "pin", "finger-or-pin", "finger-and-pin"):
            make(till, f"{owner} {proof}", "--owner", owner, "--proof", proof)
        assert uses(till, f"{owner} finger", fingers=["ana"]) == "finger"
        assert uses(till, f"{owner} finger", pin=pin) == "not_permitted"
        assert uses(till, f"{owner} pin", pin=pin) == "pin"
        assert uses(till, f"{owner} finger-or-pin", fingers=["ana"]) == "finger"
        assert uses(till, f"{owner} finger-or-pin", pin=pin) == "pin"

        for command in (("secret", "get"), ("key", "sign")):
            call = till.begin(*command, f"{owner} finger-and-pin")
            prompt = call.wait_for("touch")["id"]
            till.reader.touch("ana")
            call.wait_for("accepted", method="finger")
            assert till.status()["prompt"]["methods"] == ["pin"]
            till.run("prompt", "pin", prompt, "ana", pin=pin).ok
            assert call.finish().ok["method"] == "finger-and-pin"

    assert uses(till, "operator pin", pin=PINS["tess"]) == "wrong_pin"
    call = till.run("secret", "get", "operator finger", fingers=["stranger", "ana"])
    assert call.kinds == ["prompt", "touch", "miss", "touch"] and call.ok["operator"] == "ana"


def test_an_operators_items_are_theirs_and_the_devices_are_shared(agent):
    agent.hire("bo")
    agent.unlock("ana")
    assert (
        make(agent, "mine").items() >= {"owner": "operator", "proof": "finger", "bind": "current-set"}.items()
    )
    assert make(agent, "shared", "--owner", "device")["bind"] == "any-set"
    make(agent, "open", *OPEN)
    agent.run("secret", "put", "mine", "--owner", "device", "--reuse", "session", stdin="the device's").ok
    assert agent.run("secret", "get", "mine", fingers=["ana"]).data == b"mine"
    assert agent.run("secret", "get", "mine", "--owner", "device").data == b"the device's"
    agent.run("secret", "delete", "mine", "--owner", "device").ok

    agent.unlock("bo")
    assert uses(agent, "mine") == "not_found"
    assert [key["name"] for key in agent.run("key", "list").ok["keys"]] == ["open", "shared"]
    assert uses(agent, "shared", fingers=["ana", "bo"]) == "finger"

    agent.run("lock").ok
    assert [uses(agent, name) for name in ("mine", "shared", "open")] == ["locked", "locked", "none"]
    for command in (
        ("key", "delete", "shared"),
        ("key", "rotate", "shared"),
        ("secret", "put", "shared", *OPEN),
    ):
        assert agent.run(*command).code == "locked"

    agent.unlock("tess")
    agent.run("operator", "remove", "ana").ok
    agent.unlock("bo")
    assert uses(agent, "shared", fingers=["bo"]) == "finger"


@both_anchors
def test_a_change_of_fingers_ends_only_what_is_bound_to_them(agent):
    agent.hire("bo")
    agent.unlock("bo")
    make(agent, "bo's")
    agent.unlock("ana")
    names = []
    for owner, bind in itertools.product(("operator", "device"), ("current-set", "any-set")):
        names.append(f"{owner} {bind}")
        make(agent, names[-1], "--owner", owner, "--bind", bind)

    agent.unlock("tess")
    assert agent.run("unenroll", "ana").code is not None
    assert agent.run("unenroll", "ana", "--ask-operator", fingers=["ana"]).ok["items_destroyed"] == 4
    agent.unlock("ana")
    states = {key["name"]: key["state"] for key in agent.run("key", "list").ok["keys"]}
    assert states == {name: "ready" if "any" in name else "enrollment_changed" for name in names}

    agent.unlock("tess")
    agent.enroll("ana", "left-thumb", "ana", "--reset").ok
    agent.restart().unlock("ana")
    assert [uses(agent, name, fingers=["ana"]) for name in names] == ["enrollment_changed"] * 3 + ["finger"]
    for command in ("public", "rotate", "retire", "encrypt"):
        assert agent.run("key", command, names[0]).code == "enrollment_changed"
    make(agent, names[0])
    assert uses(agent, names[0], fingers=["ana"]) == "finger"
    agent.unlock("bo")
    assert uses(agent, "bo's", fingers=["bo"]) == "finger"


def test_a_proof_is_reused_only_by_its_kind_its_time_and_its_session(till):
    for reuse in ("0", "1ms", "1h", "session"):
        make(till, reuse, "--reuse", reuse)
    make(till, "by pin", "--reuse", "session", "--proof", "pin")
    assert [uses(till, name) for name in ("1h", "session")] == ["finger"] * 2
    for name in ("0", "1ms"):
        assert till.run("secret", "get", name, fingers=["ana"]).kinds == ["prompt", "touch"]
        time.sleep(0.002)
    assert "prompt" in till.run("secret", "get", "by pin", pin=PINS["ana"]).kinds
    assert uses(till, "by pin") == "pin"

    till.run("lock").ok
    till.unlock("ana")
    assert till.run("secret", "get", "session", fingers=["ana"]).kinds == ["prompt", "touch"]
    assert uses(till, "1h") == "finger"


def test_a_new_value_keeps_the_rules_and_a_key_is_never_overwritten(till):
    policy = (
        "--proof",
        "pin",
        "--reuse",
        "5m",
        "--rate-limit",
        "9/1h",
        "--exportable",
        "--expires",
        "2099-01-01",
    )
    first = till.run("secret", "put", "token", *policy, stdin="one").ok
    second = till.run("secret", "put", "token", stdin="two").ok
    assert second | {"created": ""} == first | {"created": ""}
    assert till.run("secret", "get", "token", pin=PINS["ana"]).data == b"two"
    third = till.run("secret", "put", "token", "--proof", "finger").ok
    assert third | {"created": ""} == first | {"created": "", "proof": "finger"}

    made = till.run("key", "create", "k").ok
    assert till.run("key", "create", "k").code == "already_exists"
    assert till.run("key", "info", "k").ok == made
    till.run("key", "delete", "k").ok
    assert till.run("key", "delete", "k").code == "not_found"
    assert till.run("key", "create", "k").ok["versions"] != made["versions"]


def test_an_item_is_seen_only_by_its_unix_user(till, app_user, admin_user):
    other = (61011, APPS)
    make(till, "app's", "--reuse", "session", user=app_user)
    make(till, "gift", *OPEN, "--for-user", other[0])
    assert uses(till, "app's", user=app_user) == "finger"
    assert uses(till, "gift", user=other) == "none"
    for user in (None, other, admin_user):
        assert uses(till, "app's", user=user) == "not_found"
    assert [item["name"] for item in till.run("secret", "list", user=other).ok["secrets"]] == ["gift"]
    assert till.run("key", "list").ok["keys"] == []
    assert uses(till, "app's", "--for-user", app_user[0]) == "finger"
    for command in (
        "info",
        "public",
        "sign",
        "encrypt",
        "rotate",
        "retire",
        "attest",
        "export",
        "delete",
        "create",
    ):
        call = till.run("key", command, "app's", "--for-user", app_user[0], user=(61021, ADMINS))
        assert call.code == "not_permitted", call
    assert till.run("key", "list", "--for-user", "no-such-user").code == "invalid_request"
    assert till.run("key", "list", user=(61030,)).code == "not_permitted"


def test_contradictions_and_limits_are_named_and_change_nothing(till):
    for flags, cause in {
        "--proof none": "only for the device's",
        "--quorum 2": "needs a role",
        "--quorum 11 --role manager": "1 to 10",
        "--quorum 2 --role manager --owner operator": "belongs to the device",
        "--quorum 2 --role manager --reuse 5m": "cannot reuse",
        "--reuse 5": "not a valid reuse",
        "--rate-limit 10": "10/1m",
        "--expires 2020-01-01": "has passed",
        "--expires 2099-02-30": "not a valid expiry",
        "--expires 01/02/2099": "2030-01-31",
        "--expires 0": "at least a second",
        "--rotate-every 0": "at least a second",
    }.items():
        call = till.run("key", "create", "k", *flags.split())
        assert call.code == "invalid_request" and cause in call.error["message"], call
    assert till.run("key", "create", "k" * 129).code == "too_large"
    assert till.run("key", "create", "a\nb").code == "invalid_request"
    assert till.ask("PutSecret", name="big", data=bytes(2**20 + 1)).code == "too_large"
    assert till.run("key", "list").ok["keys"] == till.run("secret", "list").ok["secrets"] == []

    for number in range(256):
        till.ask("PutSecret", name=str(number), data=b"").ok
    refused = till.run("key", "create", "one more")
    assert refused.code == "too_large" and "256" in refused.error["message"]
    till.run("secret", "put", "0", stdin="a new value fits").ok
    till.run("key", "create", "the device's", "--owner", "device").ok


def test_a_rate_limit_refuses_before_it_prompts(till):
    till.run("key", "create", "slow", "--rate-limit", "2/1h").ok
    cancelled = till.begin("key", "sign", "slow")
    till.run("prompt", "cancel", cancelled.wait_for("touch")["id"]).ok
    assert cancelled.finish().code == "cancelled"
    for _ in range(2):
        till.run("key", "sign", "slow", fingers=["ana"]).ok
    till.run("key", "rotate", "slow").ok
    till.run("lock").ok
    till.unlock("ana")
    refused = till.run("key", "sign", "slow")
    assert (refused.code, refused.kinds, refused.error["action"]) == ("rate_limited", [], "wait")
    assert 3000 < refused.error["retry_after"] <= 3600 and "2/1h" in refused.error["message"]
    till.run("key", "public", "slow").ok

    till.run("secret", "put", "quick", *OPEN, "--rate-limit", "1/s").ok
    till.run("secret", "get", "quick").ok
    time.sleep(1)
    till.run("secret", "get", "quick").ok
