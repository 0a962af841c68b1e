"""A site key, a keyring and shared records of an earlier release serve its devices and a new one."""

from support.agent import PINS
from support.backend import Backend
from support.readers import ImageReader
from support.roaming import Site, await_fingers
from support.samples import of_each_release

pytest_plugins = ["support.samples"]
pytestmark = of_each_release("site", since="0.3.0")


def test_a_new_device_takes_over_the_staff_and_shares_with_the_old_one(sample, make_agent, folder):
    with Backend(folder / "backend", database=sample.restore_database(folder / "backend.db")) as server:
        site = Site(server, make_agent, key=sample.facts["site_key"])
        new = site.add()
        assert new.run("unlock", fingers=["ana"]).ok["operator"] == "ana"
        assert site.group_key().id == sample.facts["key_id"] and len(site.keyring()["revoked"]) == 1
        old = sample.device(hardware=ImageReader, backend=site.settings).start()
        new.run("unenroll", "ana", pin=PINS["ana"]).ok
        await_fingers(old, "ana", [])
        old.unlock("ana")
