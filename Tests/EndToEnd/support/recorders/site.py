"""A device of a roaming site with its backend: shared fingers and PINs, a leaver, and a revoked member."""

from support.backend import Backend
from support.roaming import Site, hire, person
from support.waiting import eventually


def record(sample, make_agent):
    with Backend(sample.folder.parent / "backend") as server:
        site = Site(server, make_agent)
        till, stolen = site.add(), site.add()
        hire(till, "ana")
        hire(till, "bo")
        site.settle(till, stolen)
        server.command("roster", "leave", "bo")
        server.command("device", "revoke", stolen.status()["vault"]["device"])
        eventually(lambda: person(till, "bo") is None)
        site.settle(till)
        sample.facts |= {"site_key": site.key, "key_id": site.group_key().id}
        sample.keep_device(till)
    sample.keep_database(server.database)
