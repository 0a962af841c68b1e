"""The socket: a stock client works with it, and no message can hurt the agent."""

import base64
import contextlib
import json
import random
import socket

import pytest
import varlink

from support.agent import PINS
from support.stock import copy_database
from support.wire import Wire, message

INTERFACE = "org.thumblatch.agent"
MIB = 1 << 20


def test_the_stock_client_introspects_calls_and_streams(agent):
    with varlink.Client.new_with_address(f"unix:{agent.socket}") as client:
        with client.open("org.varlink.service") as service:
            info = service.GetInfo()
            assert (info["product"], info["interfaces"]) == (
                "thumblatchd",
                ["org.varlink.service", INTERFACE],
            )
            with pytest.raises(varlink.InterfaceNotFound):
                service.GetInterfaceDescription("org.example.other")
        with client.open(INTERFACE) as gate, client.open(INTERFACE) as watcher:
            news = watcher.Watch(_more=True)
            assert next(news) == {"event": "watching", "state": "unlocked", "operator": "tess"}
            assert gate.Status() == agent.status()
            replies = []
            for reply in gate.Unlock(name="ana", timeout=59.5, _more=True):
                replies.append(reply)
                if reply.get("event") == "touch":
                    agent.reader.touch("ana")
            assert [reply.get("event") for reply in replies] == ["prompt", "touch", None]
            assert replies[-1] == {"operator": "ana", "method": "finger"}

            data = base64.b64encode(random.Random(1).randbytes(MIB)).decode()
            gate.PutSecret(name="token", data=data, proof="pin")
            assert gate.GetSecret(name="token", pin=PINS["ana"])["data"] == data
            gate.Lock(_oneway=True)
            assert next(event for event in news if event["event"] == "locked")["reason"] == "request"
            with pytest.raises(varlink.VarlinkError) as refusal:
                gate.GetSecret(name="token")
            assert refusal.value.error() == f"{INTERFACE}.Locked"
            assert refusal.value.parameters() == agent.run("secret", "get", "token").error


def call_text(method, parameters):
    return f'{{"method":"{INTERFACE}.{method}","parameters":{parameters}}}'.encode()


# A message, and what its refusal must name.
MALFORMED = [
    (b"", "JSON"),
    (b"GET / HTTP/1.1\r\n\r\n", "JSON"),
    (b"[]", "JSON"),
    (b"{}", "method"),
    (b'{"method":7}', "method"),
    (b'{"method":"Lock"}', INTERFACE),
    (b'{"method":"\xff"}', "UTF-8"),
    (b'{"method":"org.thumblatch.agent.Lok"}', "Did you mean Lock"),
    (b'{"method":"org.thumblatch.agent.Lock"', "JSON"),
    (b'{"method":"org.thumblatch.agent.Lock"}{}', "JSON"),
    (b'{"method":"org.thumblatch.agent.Lock","more":"yes"}', "more"),
    (b'{"method":"org.thumblatch.agent.Lock","upgrade":true}', "upgrade"),
    (b'{"method":"org.varlink.service.GetInterfaceDescription"}', "interface"),
    (call_text("Lock", "[]"), "parameters"),
    (call_text("Lock", '{"now":true}'), "now"),
    (call_text("Lock", '{"\\ud800":1}'), ""),
    (call_text("Lock", '{"\\x":1}'), ""),
    (call_text("Unlock", '{"nmae":"ana"}'), 'Did you mean "name"'),
    (call_text("Unlock", '{"name":7}'), "a string"),
    (call_text("Unlock", '{"name":"\\udc00"}'), ""),
    (call_text("Unlock", '{"name":"a\\u0000"}'), "\\u{0}"),
    (call_text("Unlock", '{"name":"ana","pin":""}'), "PIN"),
    (call_text("Unlock", '{"reason":"a\\nb"}'), "reason"),
    *[(call_text("Unlock", f'{{"timeout":{number}}}'), "") for number in ["-", "1e", "1e999", "NaN", "0x1"]],
    *[(call_text("Unlock", f'{{"timeout":{number}}}'), "timeout") for number in ["0", "-1", "1e300", '"5"']],
    (call_text("Verify", "{}"), "reason"),
    (call_text("Verify", '{"reason":"Pay","role":"boss"}'), "operator, manager or technician"),
    (call_text("Verify", '{"reason":"Pay","proof":"none"}'), "none"),
    (call_text("PutSecret", '{"name":"x","data":"*"}'), "base64"),
    (call_text("Watch", "{}"), "more"),
]
TOO_LARGE = [
    (b" " * (2 * MIB + 1), "2 MiB"),
    (b"x" * (9 * MIB), "2 MiB"),
    (call_text("Lock", '{"a":' * 32 + "1" + "}" * 32), "32 levels"),
    (b"[" * MIB, "32 levels"),
    (call_text("Unlock", json.dumps({"name": "n" * 129})), "128 characters"),
    (call_text("Unlock", json.dumps({"reason": "r" * 513})), "512 characters"),
    (message("PutSecret", name="x", data=base64.b64encode(bytes(MIB + 1)).decode())[:-1], "1 MiB"),
]


def test_a_bad_message_gets_a_clear_error_and_changes_nothing(till):
    before = till.status("ana"), copy_database(till)
    with Wire(till) as wire:
        for code, cases in [("invalid_request", MALFORMED), ("too_large", TOO_LARGE)]:
            for text, cause in cases:
                wire.sendall(text + b"\0")
                reply = wire.reply()
                assert reply and "error" in reply, (text[:100], reply)
                assert reply["parameters"]["code"] == code, (text[:100], reply)
                assert cause in reply["parameters"]["message"], (text[:100], reply)
        wire.sendall(message("Status")[:-1].ljust(2 * MIB) + b"\0")
        assert wire.reply()["parameters"]["operator"] == "ana"
        wire.sendall(message("Lock")[:-1])
        wire.shutdown(socket.SHUT_WR)
        assert "NUL" in wire.reply()["parameters"]["message"]
        assert wire.reply() is None
    assert (till.status("ana"), copy_database(till)) == before


def test_every_mangled_message_gets_one_reply(till):
    chance = random.Random(2)
    seeds = [
        call_text("Status", '{"name":"\\u0061n\\ud83d\\ude00a\\n"}'),
        call_text("Verify", '{"reason":"","timeout":-1.5e+2,"use_pin":true,"role":null}'),
        call_text(
            "Approve", '{"id":"1","amount":"1.0","currency":"EUR","payee":"x","fields":{"\\u00e9":"b"}}'
        ),
    ]
    pieces = [*b'\\ " { } [ ] : , - . e E + 0 9 \\u \\ud800 null \xc3 \t 1e999'.split(b" "), b""]
    with Wire(till) as wire:
        for _ in range(1000):
            text = bytearray(chance.choice(seeds))
            for _ in range(chance.randint(1, 3)):
                start = chance.randrange(len(text) // 3, len(text))
                text[start : start + chance.randint(0, 2)] = chance.choice(pieces)
            wire.sendall(text + b"\0")
            reply = wire.reply()
            assert reply and reply["parameters"].get("code") != "internal", text


def test_calls_may_come_in_pieces_or_many_at_once(till):
    with Wire(till) as wire:
        for byte in message("Status"):
            wire.sendall(bytes([byte]))
        wire.sendall(message("Lock", oneway=True) + message("Nothing", oneway=True) + message("Status") * 50)
        wire.shutdown(socket.SHUT_WR)
        states = [reply["parameters"]["state"] for reply in iter(wire.reply, None)]
    assert states == ["unlocked"] + ["locked"] * 50


def test_a_client_that_has_finished_sending_still_gets_its_prompt(till):
    with Wire(till) as wire:
        wire.sendall(message("Unlock", more=True))
        wire.shutdown(socket.SHUT_WR)
        assert [wire.reply()["parameters"]["event"] for _ in range(2)] == ["prompt", "touch"]
        till.reader.touch("ana")
        assert wire.reply() == {"parameters": {"operator": "ana", "method": "finger"}}


def test_a_client_that_stalls_holds_nobody_up(till):
    till.run("secret", "put", "big", "--owner", "device", "--proof", "none", stdin=bytes(MIB)).ok
    with Wire(till) as silent, Wire(till) as deaf:
        silent.sendall(b'{"method":')
        deaf.sendall(message("GetSecret", name="big") * 3)
        assert deaf.recv(1, socket.MSG_PEEK)
        assert till.run("unlock", "ana", fingers="ana").ok["operator"] == "ana"
        assert [base64.b64decode(deaf.reply()["parameters"]["data"]) for _ in range(3)] == [bytes(MIB)] * 3


def test_each_unix_user_has_64_connections(make_agent, app_user):
    agent = make_agent()
    with contextlib.ExitStack() as stack:
        wires = [stack.enter_context(Wire(agent)) for _ in range(64)]
        assert all("error" not in wire.call("Status") for wire in wires)
        refused = agent.run("status")
        assert refused.code == "rate_limited" and "64" in refused.error["message"]
        agent.run("status", user=app_user).ok
        wires[0].shutdown(socket.SHUT_WR)
        assert wires[0].reply() is None
        agent.run("status").ok


def test_oneway_calls_take_effect_after_their_sender_has_left(till):
    watcher = till.watch()
    with Wire(till) as wire:
        wire.sendall(b"".join(message(name, oneway=True) for name in ["Activity"] * 3 + ["Unlock", "Lock"]))
    watcher.wait_for("locked")
    assert "prompt" not in till.status()


def test_an_outsiders_message_is_cut_short(agent, as_root):
    call = agent.run("secret", "put", "x", stdin=bytes(8192), user=(61030,))
    assert (call.code, "4 KiB" in call.error["message"]) == ("too_large", True)
