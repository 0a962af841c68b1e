"""A database or an anchor that is damaged, missing, or from a newer version."""

import collections
import json
import random
from pathlib import Path

import pytest

from support.accounts import pay, payment, sign_in
from support.images import Image, files_in
from support.stock import THOROUGH, put_database, read_lasting, stock, unlock, uses, vault_error
from support.tpm import both_anchors, tpm_anchor
from support.vault_files import sql

pytest_plugins = ["support.accounts"]

FLIPS = 1500 if THOROUGH else 60
CLEAR_ERRORS = {"vault_unavailable", "vault_stale"}


@pytest.fixture
def stocked(agent):
    """Nothing that these tests do replaces its vault key, so the same database can be put back many times."""
    stock(agent)
    read_lasting(agent.restart(vault={"rekey_on_pin": "no"})).ok
    return agent


def try_thumb(agent):
    """A damaged finger is left out, and so is a miss while its owner has another. It must be reported."""
    call = agent.begin("verify", "--reason", "Test", "--proof", "finger")
    while (event := call.next_event()) and event["event"] != "miss":
        if event["event"] == "touch":
            agent.reader.touch("ana-thumb")
    if not event:
        return [call]
    call.kill()
    assert [each["reason"] for each in agent.status("ana")["enrollment"]["needs_enrollment"]] == ["damaged"]
    return []


def try_out(agent, content):
    """The codes that using everything gives. What is handed out must be right."""
    put_database(agent, content)
    if error := vault_error(agent):
        return {error["code"]}
    answers = [read_lasting(agent), unlock(agent, "ana")]
    if not answers[-1].code:
        answers += [*uses(agent), *try_thumb(agent), agent.ask("ReadAudit", after=0)]
    for answer, value in zip(answers, [b"lasting", None, b"shared", b"token"], strict=False):
        assert answer.code or not value or answer.data == value
    return {answer.code for answer in answers}


@both_anchors
@pytest.mark.timeout(120 + FLIPS)
def test_flipped_bits_give_the_right_answer_or_a_clear_error(stocked, anchor):
    intact, generator, seen = stocked.database.read_bytes(), random.Random(anchor), collections.Counter()
    # Most of the file is empty. These are its header, the heads of its pages, and what they hold.
    heads = [page + offset for page in range(0, len(intact), 4096) for offset in range(16)]
    places = range(100), heads, [offset for offset, byte in enumerate(intact) if byte]
    for flip in range(FLIPS):
        damaged, offset = bytearray(intact), generator.choice(places[flip % 3])
        damaged[offset] ^= 1 << generator.randrange(8)
        codes = try_out(stocked, damaged)
        # Some damage shows only as a write that SQLite refuses.
        assert codes <= CLEAR_ERRORS | {None, "storage_failed"}, f"byte {offset} as {damaged[offset]}"
        seen.update(codes)
    assert seen[None] and seen["vault_unavailable"]
    assert try_out(stocked, intact) == {None}


@both_anchors
def test_a_database_that_is_cut_short_missing_or_something_else_is_named_and_left_alone(stocked):
    intact = stocked.database.read_bytes()
    lengths = [0, 1, 99, 100, 4095, *range(4096, len(intact), 2048), len(intact) - 1]
    for content in [intact[:length] for length in lengths] + [b"operators\n" * 999, bytes(len(intact))]:
        assert try_out(stocked, content) & CLEAR_ERRORS or len(content) > len(intact) - 4096, len(content)
    before = files_in(stocked.state)
    assert "damaged" in stocked.restart().run("unlock", "ana").error["message"]
    assert stocked.run("setup", "eve", new_pin="another-pin").code == "vault_unavailable"
    assert files_in(stocked.state) == before

    stocked.database.unlink()
    for call in (stocked.run("unlock", "ana"), stocked.run("setup", "eve", new_pin="another-pin")):
        assert call.code == "vault_stale" and "vault.db is missing" in call.error["message"]
    assert try_out(stocked, intact) == {None}


@both_anchors
def test_a_newer_format_is_refused_and_left_alone(stocked):
    stocked.stop()
    sql(stocked.database, "PRAGMA user_version = 4")
    before = files_in(stocked.state)
    error = vault_error(stocked.start())
    assert error["code"] == "vault_unavailable" and "format 4" in error["message"]
    assert "newer version" in error["message"] and "reset" not in error["message"]
    assert files_in(stocked.state) - before == {(Path("vault.db-wal"), b"")} and before < files_in(
        stocked.state
    )


def test_the_file_anchor_outlives_either_slot_but_not_both_or_its_root(stocked):
    image, anchor = Image.of(stocked), stocked.state / "anchor"
    for lost, code in [
        ("slot-a", None),
        ("slot-b", None),
        ("slot-?", "vault_stale"),
        ("root", "vault_unavailable"),
    ]:
        image.restore(stocked)
        for path in anchor.glob(lost):
            path.unlink()
        assert read_lasting(stocked.start()).code == code
        assert code or files_in(anchor) == {
            (n.relative_to("anchor"), c) for n, c in image.disk if n.parent.name
        }


@tpm_anchor
def test_a_tpm_record_that_was_edited_or_is_newer_is_refused(stocked):
    path = stocked.state / "anchor" / "tpm.json"
    intact = path.read_text()
    record, indices = json.loads(intact), stocked.tpm.handles("nv-index")
    # Moving a slot would leave today's vault key in the old index for good.
    moved = record["slots"] | {"a": max(indices) + 1}
    edits = [
        {"version": 2},
        {"slots": moved},
        {"slots": {}},
        {"rootName": "AAAA"},
        {"sealedRoot": "AQAAAAA="},
    ]
    for text in [*(json.dumps(record | edit) for edit in edits), "", intact[:-9]]:
        stocked.stop()
        path.write_text(text)
        error = vault_error(stocked.start())
        assert error["code"] == "vault_unavailable", text
        assert ("newer" in error["message"]) == ('"version": 2' in text)
        path.write_text(intact)
        read_lasting(stocked).ok
    assert stocked.tpm.handles("nv-index") == indices


def test_a_payment_cannot_be_made_to_be_forgotten(connect, peer):
    agent = connect(peer)
    sign_in(agent).ok
    pay(agent).ok
    agent.stop()
    intact = agent.database.read_bytes()
    for statement in ("DELETE FROM payments", "UPDATE payments SET lookup = 'another'"):
        put_database(agent, intact)
        sql(agent.database, statement)
        call = agent.start().run(*payment())
        assert call.code == "vault_unavailable" and "Payments are missing" in call.error["message"]
        agent.stop()
