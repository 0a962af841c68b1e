"""The fingers that a release stored for an image reader still unlock."""

import pytest

from support.readers import ImageReader
from support.releases import RELEASED
from support.samples import of_each_release
from support.system_bus import wait_until

pytest_plugins = ["support.samples"]


@of_each_release("fingers")
def test_each_enrolled_and_imported_finger_opens_its_owners_items(sample):
    agent = sample.device(hardware=ImageReader).start()
    for group, source in {"enrolled": "enrollment", "imported": "fprintd"}.items():
        for name, fingers in sample.facts[group].items():
            for finger in fingers.values():
                assert agent.run("unlock", fingers=finger).ok == {"operator": name, "method": "finger"}
            assert agent.run("secret", "get", "own", fingers=finger).data == f"of {name}".encode()
            consents = agent.run("consent", "show", name).ok["consents"]
            assert {one["finger"]: one["source"] for one in consents} == dict.fromkeys(fingers, source)
    assert agent.run("unlock", "ana", fingers="stranger").code == "locked_out"


flawed = pytest.mark.parametrize("archive", [RELEASED / "0.2.0" / "flawed-fingers.tar.xz"], ids=["0.2.0"])
FLAWS = {"mixed": "mixed", "five": "mixed", "patch": "unusable", "twin-a": "duplicate", "twin-b": "duplicate"}


def touches(sample, name, finger="right-index"):
    return sample.facts["operators"][name]["fingers"][finger]


def flaws(agent):
    operators = agent.run("operator", "list").ok["operators"]
    return {one["name"]: stale["reason"] for one in operators for stale in one.get("needs_enrollment", [])}


@flawed
def test_enrollments_that_should_have_been_refused_are_named_and_let_no_stranger_in(sample):
    agent = sample.device(hardware=ImageReader).start()
    (stray,) = [name for name in touches(sample, "mixed") if touches(sample, "mixed").count(name) == 1]
    owner = next(name for name in touches(sample, "mixed") if name != stray)
    # The very first prompt is held to the check already.
    call = agent.run("unlock", fingers=[touches(sample, "twin-a")[0], stray, owner])
    assert (call.ok["operator"], call.kinds.count("miss")) == ("mixed", 2)
    for name, finger in [("sound", "right-index"), ("twin-b", "left-thumb")]:
        assert agent.run("unlock", fingers=touches(sample, name, finger)[:1]).ok["operator"] == name
    call = agent.run(
        "unlock", "twin-b", fingers=[touches(sample, "twin-b")[0], touches(sample, "twin-b", "left-thumb")[0]]
    )
    assert call.kinds.count("miss") == 1
    for name in ["five", "patch", "twin-a"]:
        agent.run("unlock", name, pin=sample.facts["operators"][name]["pin"]).ok
        call = agent.run("verify", "--reason", "Pay", "--proof", "finger")
        assert (call.code, "Enroll it again" in call.error["message"]) == ("not_enrolled", True)
        # Nothing was destroyed.
        assert (
            agent.run("secret", "get", "own", pin=sample.facts["operators"][name]["pin"]).data
            == f"of {name}".encode()
        )

    agent.unlock("tess")
    assert flaws(agent) == FLAWS
    (check,) = [check for check in agent.ask("Doctor").ok["checks"] if check["name"] == "fingers"]
    assert all(name in check["detail"] for name in FLAWS) and "sound" not in check["detail"]


@flawed
def test_a_shared_finger_stays_barred_until_its_owner_enrolls_it_again(sample):
    agent = sample.device(hardware=ImageReader).start()
    shared = touches(sample, "twin-a")[0]
    agent.unlock("tess")
    wait_until(lambda: flaws(agent) == FLAWS)
    assert agent.enroll("sound", "left-ring", shared, "--reset").code == "duplicate_finger"
    other = touches(sample, "sound")[0]
    assert agent.enroll("twin-a", "right-index", other, "--reset").code == "duplicate_finger"
    assert agent.enroll("twin-a", "right-index", shared, "--reset").ok["fingers"] == ["right-index"]
    assert agent.run("unlock", fingers=[shared]).ok["operator"] == "twin-a"

    agent.unlock("tess")
    agent.run("operator", "remove", "twin-a").ok
    agent.restart().unlock("tess")
    assert flaws(agent) == {name: flaw for name, flaw in FLAWS.items() if name != "twin-a"}
    assert agent.run("unlock", fingers=[shared, touches(sample, "sound")[0]]).ok["operator"] == "sound"
