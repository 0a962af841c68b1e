"""What misses cost, and that nothing but the right proof takes them back."""

import signal

from support.agent import PINS
from support.faketime import Clock

WAITS = [8, 16, 32, 64, 128, 256, 512]
WRONG = "wrong-pin"


def lockout(agent, name, kind):
    return agent.status(name)["enrollment"][f"{kind}_lockout"]


def miss_ten_times(agent, clock, *command):
    """With a stranger's finger. Returns the call that the tenth miss ended."""
    call = agent.run(*command, fingers=["stranger"] * 3)
    for wait in WAITS:
        assert call.code == "locked_out" and wait - 8 < call.error["retry_after"] <= wait, call
        clock.skip(wait)
        call = agent.run(*command, fingers=["stranger"])
    return call


def guess_ten_times(agent, clock, name):
    for wait in [0, 0, *WAITS]:
        assert agent.run("unlock", name, pin=WRONG).code == "wrong_pin"
        clock.skip(wait)
    return agent.run("unlock", name, pin=WRONG)


def test_the_third_miss_starts_a_wait_that_ends_by_itself(agent):
    call = agent.run("unlock", "ana", fingers=["stranger"] * 3)
    assert (call.code, call.error["action"], call.kinds.count("miss")) == ("locked_out", "use_pin", 3)
    assert 0 < call.error["retry_after"] <= 8
    # A prompt for the PIN opens during the wait, and takes a finger when that is over.
    agent.begin("unlock", "ana", "--use-pin", "--timeout", "60").wait_for("prompt")
    assert agent.run("unlock", "ana", fingers=["ana"]).ok["method"] == "finger"
    assert lockout(agent, "ana", "finger") == {"misses": 0, "exhausted": False}


def test_ten_misses_of_a_finger_need_the_pin_and_cost_nobody_else(agent):
    agent.hire("bo")
    clock = Clock(agent)
    call = miss_ten_times(agent, clock, "unlock", "ana")
    assert (call.code, call.error["action"]) == ("pin_required", "use_pin")
    clock.skip(86_400)
    clock.restart(signal.SIGKILL)
    assert agent.run("unlock", "ana").code == "pin_required"
    assert agent.run("unlock", fingers=["ana"]).code == "pin_required"
    assert agent.run("unlock", fingers=["bo"]).ok["operator"] == "bo"
    assert agent.misses("ana") == 10
    agent.unlock("ana")
    assert agent.run("unlock", "ana", fingers=["ana"]).ok["method"] == "finger"


def test_misses_without_a_name_delay_only_that_kind_of_unlock(agent):
    clock = Clock(agent)
    assert miss_ten_times(agent, clock, "unlock").code == "name_required"
    clock.restart(signal.SIGKILL)
    assert agent.run("unlock").code == "name_required"
    assert (agent.status()["lockout"]["misses"], agent.misses("ana")) == (10, 0)
    agent.run("unlock", "ana", fingers=["ana"]).ok
    assert agent.run("unlock", fingers=["ana"]).ok["operator"] == "ana"


def test_misses_at_a_roles_prompt_count_against_the_role(agent):
    agent.hire("mia", "manager")
    agent.configure(lock={"idle": "never"})
    clock = Clock(agent)
    agent.unlock("ana")
    by_manager = "verify", "--reason", "Refund", "--role", "manager"
    assert miss_ten_times(agent, clock, *by_manager).code == "pin_required"
    clock.restart(signal.SIGKILL)
    agent.unlock("ana")
    assert agent.run(*by_manager).code == agent.run(*by_manager, "--name", "mia").code == "pin_required"
    assert (agent.misses("ana"), agent.misses("mia")) == (0, 0)
    agent.run(*by_manager, "--name", "mia", pin=PINS["mia"]).ok
    assert agent.run(*by_manager, fingers=["mia"]).ok["operator"] == "mia"


def test_ten_wrong_pins_block_until_a_technician_unblocks_and_the_items_stay(till):
    till.run("secret", "put", "token", "--proof", "pin", stdin=b"kept").ok
    clock = Clock(till)
    call = guess_ten_times(till, clock, "ana")
    assert (call.code, call.error["action"]) == ("pin_blocked", "call_technician")
    clock.skip(86_400)
    clock.restart(signal.SIGKILL)
    till.run("unlock", "ana", fingers=["ana"]).ok
    assert till.run("secret", "get", "token", pin=PINS["ana"]).code == "pin_blocked"
    assert till.run("operator", "unblock", "ana").code == "not_permitted"
    till.unlock("tess")
    assert till.run("operator", "unblock", "ana").ok["items_destroyed"] == 0
    clock.restart(signal.SIGKILL)
    till.unlock("ana")
    assert till.run("secret", "get", "token", pin=PINS["ana"]).data == b"kept"


def test_the_last_technician_is_slowed_but_never_blocked(agent):
    agent.hire("max", "technician", finger=False)
    clock = Clock(agent)
    assert guess_ten_times(agent, clock, "max").code == "pin_blocked"
    call = guess_ten_times(agent, clock, "tess")
    assert call.code == "wrong_pin" and 800 < call.error["retry_after"] <= 900
    assert agent.run("unlock", "tess", pin=PINS["tess"]).code == "locked_out"
    assert agent.misses("tess", "pin") == 10
    clock.skip(900)
    assert agent.unlock("tess")["operator"] == "tess"


def test_neither_a_kill_nor_the_wall_clock_shortens_a_wait(agent):
    clock = Clock(agent)
    for wait in [0, 0, *WAITS[:5]]:
        assert agent.run("unlock", "ana", pin=WRONG).code == "wrong_pin"
        clock.skip(wait)
    assert agent.run("unlock", "ana", pin=WRONG).code == "wrong_pin"
    call = agent.begin("unlock")
    call.wait_for("touch")
    agent.reader.touch("stranger")
    call.wait_for("miss")
    agent.stop(signal.SIGKILL)

    clock = Clock(agent, wall_only=True)
    assert agent.status()["lockout"]["misses"] == 1
    for jump in [86_400, -2 * 86_400]:
        clock.skip(jump)
        refused = agent.run("unlock", "ana", pin=PINS["ana"])
        assert refused.code == "locked_out" and 128 < refused.error["retry_after"] <= 256
    assert agent.misses("ana", "pin") == 8
