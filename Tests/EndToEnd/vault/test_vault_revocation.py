"""What a change of fingers ends, and that no copy of the database brings it back."""

import itertools

import pytest

from support.agent import PINS
from support.stock import (
    OPEN,
    copy_database,
    enter,
    put_database,
    read_lasting,
    revoke,
    show_thumb,
    stock,
    unlock,
    uses,
    vault_error,
)
from support.tpm import both_anchors
from support.vault_files import sql

pytestmark = both_anchors

BINDINGS = "current-set", "any-set"


def make_items(agent, whose, **policy):
    """A secret and a key for each binding."""
    for bind in BINDINGS:
        name = f"{whose} {bind}"
        agent.ask("PutSecret", name=name, data=name.encode(), bind=bind, **policy).ok
        agent.ask("CreateKey", name=name, bind=bind, **policy).ok


@pytest.fixture
def staffed(agent):
    """ana, bo and the device have items of both bindings. In tess's session."""
    agent.hire("bo")
    make_items(agent, "device", **OPEN)
    for name in ("ana", "bo"):
        unlock(agent, name).ok
        make_items(agent, name, proof="finger-or-pin", reuse="session")
    unlock(agent, "tess").ok
    return agent


def ended(agent):
    """The names of the items that were destroyed. All others must work."""
    names = set()
    for owner in ("device", "ana", "bo"):
        if owner != "device":
            unlock(agent, owner).ok
        for name in (f"{owner} {bind}" for bind in BINDINGS):
            secret, signature = agent.ask("GetSecret", name=name), agent.ask("Sign", name=name, data=b"x")
            if secret.code:
                assert (secret.code, signature.code) == ("enrollment_changed",) * 2
                names.add(name)
            else:
                assert secret.data == name.encode()
                agent.ask("VerifySignature", name=name, data=b"x", signature=signature.data).ok
    return names


def add_finger(agent, *flags, **options):
    return agent.enroll("ana", "left-thumb", "ana-thumb", *flags, **options)


def remove_finger(agent, *flags, **options):
    return agent.run("unenroll", "ana", "right-index", *flags, **options)


@pytest.mark.parametrize("change", [add_finger, remove_finger])
def test_a_change_that_she_approves_ends_only_what_is_bound_to_her_fingers(staffed, change):
    assert change(staffed).code == "not_permitted"
    earlier = staffed.database.read_bytes()
    assert change(staffed, "--ask-operator", pin=PINS["ana"]).ok["items_destroyed"] == 4
    assert ended(staffed) == {"ana current-set", "device current-set"}

    staffed.stop()
    current = staffed.database.read_bytes()
    put_database(staffed, earlier)
    staffed.start()
    for call in (staffed.run("unlock", "ana"), staffed.run("secret", "get", "device current-set")):
        assert (call.code, call.kinds) == ("vault_stale", [])
        assert "Put the current vault.db back" in call.error["message"]
    assert staffed.run("setup", "eve", new_pin="another-pin").code == "vault_stale"
    assert staffed.database.read_bytes() == earlier
    put_database(staffed, current)
    assert ended(staffed) == {"ana current-set", "device current-set"}

    unlock(staffed, "ana").ok
    for name, policy in (
        ("ana current-set", {"proof": "pin", "reuse": "session"}),
        ("device current-set", OPEN),
    ):
        staffed.ask("PutSecret", name=name, data=name.encode(), **policy).ok
        staffed.ask("CreateKey", name=name, **policy).ok
    assert ended(staffed.restart()) == set()


@pytest.mark.parametrize("change", [add_finger, remove_finger])
def test_a_change_without_her_approval_ends_all_her_items(staffed, change):
    assert change(staffed, "--reset").ok["items_destroyed"] == 6
    assert ended(staffed.restart()) == {"ana current-set", "ana any-set", "device current-set"}


def test_each_kind_of_revocation_outlasts_the_database_from_before_it(staffed):
    def as_tess(method, **parameters):
        return "tess", lambda: staffed.ask(method, **parameters).ok

    def guess_pin():
        assert staffed.ask("Unlock", name="ana", pin="a wrong guess").code == "wrong_pin"

    def lock_out_fingers():
        assert staffed.run("unlock", "ana", fingers="stranger").code == "locked_out"

    revocations = {
        "role": as_tess("SetRole", name="bo", role="manager"),
        "secret deleted": as_tess("DeleteSecret", name="device any-set"),
        "key rotated": as_tess("RotateKey", name="device any-set"),
        "key retired": as_tess("RetireKey", name="device any-set"),
        "key deleted": as_tess("DeleteKey", name="device any-set"),
        "tightened": as_tess("PutSecret", name="device current-set", data=b"x", owner="device", proof="pin"),
        "PIN guessed": ("tess", guess_pin),
        "PIN reset": as_tess("SetPin", name="bo", new_pin="a new pin", reset=True),
        "operator removed": as_tess("RemoveOperator", name="bo"),
        "fingers locked out": ("tess", lock_out_fingers),
    }
    for kind, (session, act) in revocations.items():
        unlock(staffed, session).ok
        earlier = staffed.database.read_bytes()
        act()
        staffed.stop()
        current = staffed.database.read_bytes()
        put_database(staffed, earlier)
        assert staffed.start().status()["vault"].get("error", {}).get("code") == "vault_stale", kind
        put_database(staffed, current)


def test_no_mixture_of_old_and_new_tables_revives_anything(agent, folder):
    stock(agent)
    old, mixed = folder / "old.db", folder / "mixed.db"
    old.write_bytes(agent.database.read_bytes())
    revoke(agent).ok
    read_lasting(agent).ok
    current = agent.database.read_bytes()

    ((keybag, link),) = sql(old, "SELECT keybag, link FROM vault")
    pastes = [[("UPDATE vault SET keybag = ?", keybag)], [("UPDATE vault SET link = ?", link)]]
    pastes += [[("REPLACE INTO rows VALUES (?, ?)", *row) for row in sql(old, "SELECT * FROM rows")]]
    changed = set(sql(old, "SELECT * FROM bags")) - set(sql(agent.database, "SELECT * FROM bags"))
    pastes += [[("REPLACE INTO bags VALUES (?, ?)", *bag)] for bag in changed]
    seen = set()
    for choice in itertools.product([False, True], repeat=len(pastes)):
        mixed.write_bytes(current)
        for statement in itertools.chain(*itertools.compress(pastes, choice)):
            sql(mixed, *statement)
        put_database(agent, mixed.read_bytes())
        error = vault_error(agent)
        seen.add(error and error["code"])
        if not error:
            enter(agent, "ana").ok
            assert [use.code for use in uses(agent)] == ["enrollment_changed"] * 3
    assert seen == {None, "vault_stale", "vault_unavailable"}


def test_a_row_or_bag_opens_only_in_its_own_place(agent):
    stock(agent)
    agent.stop()

    def rotate(table, key):
        names, sealed = zip(*sql(agent.database, f"SELECT {key}, sealed FROM {table}"), strict=True)
        for name, content in zip(names, sealed[1:] + sealed[:1], strict=True):
            sql(agent.database, f"UPDATE {table} SET sealed = ? WHERE {key} = ?", content, name)

    rotate("rows", "id")
    unlock(agent.start(), "ana").ok
    for answer in (read_lasting(agent), *uses(agent), show_thumb(agent)):
        assert answer.code == "vault_unavailable" and "was altered" in answer.error["message"], answer
    agent.ask("PutSecret", name="token", data=b"new").ok
    assert agent.ask("GetSecret", name="token").data == b"new"
    assert 'of "ana"' in show_thumb(agent).error["message"]
    agent.ask("Unenroll", name="ana", pin=PINS["ana"]).ok

    agent.stop()
    rotate("bags", "owner")
    assert "An owner's record is missing or was altered" in vault_error(agent.start())["message"]


def test_a_replaced_secret_does_not_come_back_with_its_row_or_bag(agent, folder):
    stock(agent)
    old = folder / "old.db"
    old.write_bytes(copy_database(agent))
    agent.ask("PutSecret", name="lasting", data=b"replaced", owner="device").ok
    agent.stop()
    ((gone, sealed),) = set(sql(old, "SELECT * FROM rows")) - set(sql(agent.database, "SELECT * FROM rows"))
    assert sealed not in agent.database.read_bytes()
    sql(agent.database, "INSERT INTO rows VALUES (?, ?)", gone, sealed)
    assert read_lasting(agent.start()).data == b"replaced"
    agent.stop()
    ((bag,),) = sql(old, "SELECT sealed FROM bags WHERE owner = 'device'")
    sql(agent.database, "UPDATE bags SET sealed = ? WHERE owner = 'device'", bag)
    assert read_lasting(agent.start()).code == "vault_unavailable"
