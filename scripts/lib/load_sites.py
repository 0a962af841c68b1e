"""The load benchmark's last phase: what changes to one site's roster cost the devices of the other sites."""

import asyncio
import json
import subprocess
import sys
import time
from pathlib import Path

from lib.load_devices import Device, Link
from lib.load_servers import RP_ID, Database, cpu_seconds

DEVICES_IN_SITE: int = 16
PEOPLE_IN_SITE: int = 25
CHANGES: int = 20
BASE: str = "/api/v1/device/v1"


class Sites:
    def __init__(self, program: Path, database: Database, devices: list[Device], link: Link) -> None:
        self.program: Path = program
        self.database: Database = database
        self.link: Link = link
        self.sites: list[list[Device]] = [
            devices[first : first + DEVICES_IN_SITE] for first in range(0, len(devices), DEVICES_IN_SITE)
        ]

    def command(self, *arguments: str, stdin: str = "") -> None:
        line: list[str] = [str(self.program), *arguments, "--database", self.database.url]
        subprocess.run(line, input=stdin, text=True, check=True, stdout=subprocess.DEVNULL)

    def set_up(self) -> None:
        """The devices get their push addresses last, so that this wakes none of them."""
        for site in range(len(self.sites)):
            self.command("site", "add", f"site {site}")
        rows: list[str] = [
            f"site {site},person {site}-{person},operator"
            for site in range(len(self.sites))
            for person in range(PEOPLE_IN_SITE)
        ]
        self.command("roster", "import", "-", stdin="\n".join(["site,name,role", *rows]))
        script: list[str] = ["BEGIN;"] + [
            "INSERT INTO joined_devices (device, joined, site) "
            f"SELECT '{device.id}', 0, id FROM sites WHERE name = 'site {site}';"
            for site, devices in enumerate(self.sites)
            for device in devices
        ]
        script.append(
            f"UPDATE devices SET push_address = 'http://{RP_ID}/api/v1/push/' || id; COMMIT; ANALYZE;"
        )
        self.database.run("\n".join(script))

    async def other_rosters(self) -> list[int]:
        """The version that each other site's first device is offered."""
        return [(await self.link.insist(f"GET {BASE}/orders", own[0].id))["roster"] for own in self.sites[1:]]

    async def change(self, number: int) -> None:
        """Each of the first site's devices waits for its push, and then fetches its orders and its roster."""
        for device in self.sites[0]:
            device.was_pushed.clear()
        await asyncio.to_thread(self.command, "roster", "add", f"newcomer {number}", "--site", "site 0")
        for device in self.sites[0]:
            await asyncio.wait_for(device.was_pushed.wait(), 60)
            await self.link.insist(f"GET {BASE}/orders", device.id)
            signed = await self.link.insist(f"GET {BASE}/roster", device.id)
            if len(json.loads(signed["roster"])["people"]) != PEOPLE_IN_SITE + number + 1:
                sys.exit("A device's roster does not have exactly its site's people.")

    async def run(self) -> None:
        await asyncio.to_thread(self.set_up)
        others: list[Device] = [device for own in self.sites[1:] for device in own]
        versions, pushes = await self.other_rosters(), sum(device.pushes for device in others)
        start, before = time.monotonic(), cpu_seconds(self.link.replica.process.pid)
        for number in range(CHANGES):
            await self.change(number)
        took, cpu = time.monotonic() - start, cpu_seconds(self.link.replica.process.pid) - before
        changed: int = sum(old != new for old, new in zip(versions, await self.other_rosters(), strict=True))
        pushes = sum(device.pushes for device in others) - pushes
        self.link.close()
        print(
            f"A change in 1 of {len(self.sites)} sites: {took * 1000 / CHANGES:.0f} ms until its "
            f"{DEVICES_IN_SITE} devices have it, and {cpu * 1000 / CHANGES:.0f} ms of a replica's CPU."
        )
        print(
            f"The other {len(others)} devices, after {CHANGES} changes: {pushes} pushes, {changed} rosters."
        )
        if pushes or changed:
            sys.exit("A change in one site reached another.")
