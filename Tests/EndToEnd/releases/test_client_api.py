"""An app that was written against ThumblatchClient keeps compiling."""

import json

import pytest

from support import client_api

PROMISED = json.loads(client_api.SNAPSHOT.read_text())


def test_the_library_keeps_what_its_snapshot_promises():
    assert client_api.breaking_changes(PROMISED, client_api.declarations()) == []


@pytest.mark.parametrize(
    ("name", "before", "after", "breaks"),
    [
        ("AgentClient", "func watch()", "func follow()", True),
        ("AgentClient", "func watch()", "func watch() async", True),
        ("AgentClient", "func watch()", "func watch(all: Bool)", True),
        ("AgentClient", "func watch()", "func watch(all: [String : Int] = [:])", False),
        ("AgentClient", "socket: String? = nil", "socket: String?", True),
        ("AgentClient", "socket: String? = nil, ", "", True),
        ("AgentClient", "throws(ClientError)", "throws", True),
        ("AgentClient", "_ method: Call", "_ request: Call", False),
        ("AgentClient", "let socket", "var socket", False),
        ("AgentClient", "is Sendable", "", True),
        ("ClientError", "has only ", "has only asleep ", True),
        ("ErrorCode", "case lockedOut", "case tooManyMisses", True),
        ("Method", "requires summary", 'requires summary", "requires cost', True),
        ("Proved", "var method: ProofMethod", "var method: ProofMethod?", True),
        ("Unlock", "var name", "let name", True),
        ("Unlock", "var name: String?", "var name: String? { get set }", False),
        ("Unlock", "var name: String?", "var name: String? { get }", True),
        ("Unlock", "Reply = Proved", "Reply = Done", True),
    ],
)
def test_a_change_is_judged_as_the_compiler_would(name, before, after, breaks):
    text = json.dumps(PROMISED[name])
    assert before in text
    changed = {name: json.loads(text.replace(before, after))}
    assert bool(client_api.breaking_changes({name: PROMISED[name]}, changed)) == breaks
