"""The fingers that a release stored for an image reader still unlock."""

import pytest

from support.readers import ImageReader
from support.releases import RELEASED
from support.samples import of_each_release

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


@pytest.mark.parametrize("archive", [RELEASED / "0.2.0" / "flawed-fingers.tar.xz"], ids=["0.2.0"])
def test_a_sound_finger_unlocks_beside_enrollments_that_should_have_been_refused(sample):
    agent = sample.device(hardware=ImageReader).start()
    finger = sample.facts["operators"]["sound"]["fingers"]["right-index"][0]
    assert agent.run("unlock", "sound", fingers=finger).ok == {"operator": "sound", "method": "finger"}
