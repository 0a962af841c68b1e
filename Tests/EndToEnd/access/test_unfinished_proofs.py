"""A right finger or PIN leaves a trace even when it releases nothing."""

from support.agent import PINS


def test_half_a_proof_and_a_temporary_pin_are_logged(till):
    call = till.begin("verify", "--reason", "Refund", "--proof", "finger-and-pin")
    prompt = call.wait_for("prompt")["id"]
    till.run("prompt", "pin", prompt, "ana", pin=PINS["ana"]).ok
    till.run("prompt", "cancel", prompt).ok
    till.unlock("tess")
    till.run("operator", "add", "bo", "--temporary", new_pin=PINS["bo"]).ok
    assert till.run("unlock", "bo", pin=PINS["bo"]).code == "pin_change_required"
    entries = till.run("audit", "show", "--event", "recognised").ok["entries"]
    assert [(entry["purpose"], entry["method"]) for entry in entries] == [
        ("Refund", "pin"),
        ("Unlock", "pin"),
    ]
