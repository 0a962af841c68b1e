"""What can be read in the state folder, the log and the agent's memory."""

import base64
import re
import struct
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization

from support.agent import PINS
from support.readers import ChipReader, ImageReader

# libfprint's serialized prints begin with FP3, their kind and the driver's name.
TEMPLATES = [b"FP3\x01\0\0\0virtual_", b"FP3\x02\0\0\0virtual_"]
SECRET = b"a token that opens the cash drawer 7f3a9c"
WRONG_PIN = "mistyped-pin"


def spellings(value):
    """Plain, in hex, and in base64 at each of its three alignments."""
    shifted = [base64.b64encode(value[start:])[: (len(value) - start) // 3 * 4] for start in range(3)]
    return [value, value.hex().encode(), *shifted]


def found(values, haystack):
    return [value for value in values if any(form in haystack for form in spellings(value))]


def state_of(agent):
    return b"".join(path.read_bytes() for path in agent.state.rglob("*") if path.is_file())


def memory_of(agent):
    """Every writable mapping, stacks included, by where it lies."""
    process = Path(f"/proc/{agent.process.pid}")
    regions = {}
    with open(process / "mem", "rb", buffering=0) as memory:
        for line in (process / "maps").read_text().splitlines():
            if span := re.match(r"(\w+)-(\w+) rw", line):
                start, end = int(span[1], 16), int(span[2], 16)
                memory.seek(start)
                regions[line] = memory.read(end - start)
    return regions


def test_the_search_finds_what_is_planted():
    for value in [SECRET, PINS["ana"].encode(), *TEMPLATES]:
        for before in [b"", b"x", b"xy"]:
            for encode in [bytes, base64.b64encode, base64.b16encode]:
                planted = encode(before + value + b"tail")
                assert found([value], planted.lower() if encode is base64.b16encode else planted) == [value]


@pytest.mark.parametrize("hardware", [ChipReader, ImageReader])
def test_no_template_secret_key_or_pin_is_readable_on_disk_or_in_the_log(make_agent, hardware):
    agent = make_agent(hardware=hardware).set_up()
    agent.enroll("tess", "right-index", "finger-of-tess").ok
    agent.run("secret", "put", "drawer-token", stdin=SECRET).ok
    agent.run("key", "create", "receipt-signer").ok
    public = serialization.load_pem_public_key(agent.run("key", "public", "receipt-signer").data)
    agent.run("key", "sign", "receipt-signer", stdin=b"receipt", fingers="finger-of-tess").ok
    assert agent.run("unlock", "tess", pin=WRONG_PIN).code == "wrong_pin"
    assert agent.run("secret", "get", "drawer-token", fingers="finger-of-tess").data == SECRET
    (agent.state / "planted").write_bytes(base64.b64encode(b"..a planted value.."))
    remains = state_of(agent)
    agent.stop()
    remains += state_of(agent) + agent.log.encode()
    assert b"SQLite format" in remains and b"listening on" in remains

    # Any standard form of a private key has its public point beside it.
    point = public.public_numbers().x.to_bytes(32)
    texts = [PINS["tess"], WRONG_PIN, "finger-of-tess", "drawer-token", "$argon2id$", "PRIVATE KEY"]
    values = [*TEMPLATES, SECRET, point, *map(str.encode, texts), b"a planted value"]
    assert found(values, remains) == [b"a planted value"]


def test_an_erased_finger_is_gone_from_the_matchers_memory(make_agent, as_root):
    # The sightings, depth and reliability of a minutia that all five touches showed, as the matcher holds it.
    minutia = re.compile(
        re.escape(struct.pack("f", 5)) + b"....." + re.escape(struct.pack("f", 5.3 / 6.5)[1:]), re.DOTALL
    )

    def minutiae():
        return sum(len(minutia.findall(content)) for content in memory_of(agent).values())

    agent = make_agent(hardware=ImageReader).set_up()
    agent.hire("ana")
    agent.run("unlock", fingers=["ana"]).ok
    assert minutiae() > 10 and not minutia.search(state_of(agent))
    agent.unlock("tess")
    agent.run("erase", "operator", "ana").ok
    assert minutiae() == 0


def test_secrets_and_pins_are_gone_from_memory_after_lock(till, as_root):
    # Swift keeps up to 15 bytes inline, where they can stay on a stack, and more on the heap.
    long_pin = "a PIN that is long enough for the heap"
    held = str(till.state).encode()
    values = [held, SECRET, *map(str.encode, [long_pin, WRONG_PIN, PINS["ana"], PINS["tess"]])]

    def check_after_lock():
        till.run("lock").ok
        places = {place: found(values, content) for place, content in memory_of(till).items()}
        places = {place: values for place, values in places.items() if values}
        # The agent does hold its folder's path, which shows that the search sees its memory.
        assert {value for values in places.values() for value in values} == {held}, places

    till.run("secret", "put", "token", "--proof", "pin", stdin=SECRET).ok
    assert till.run("secret", "get", "token", pin=WRONG_PIN).code == "wrong_pin"
    assert till.run("secret", "get", "token", pin=PINS["ana"]).data == SECRET
    check_after_lock()
    till.run("operator", "set-pin", "ana", pin=PINS["ana"], new_pin=long_pin).ok
    check_after_lock()
    call = till.begin("unlock", "--use-pin")
    till.run("prompt", "pin", call.wait_for("prompt")["id"], "tess", pin=PINS["tess"]).ok
    check_after_lock()
