"""An image reader's templates, of synthetic fingers: enrolled by the agent, and imported from fprintd."""

import socket
import struct
from concurrent.futures import ThreadPoolExecutor

from PIL import Image

from support.agent import PINS
from support.fprintd import Fprintd, system_users
from support.readers import ImageReader

ENROLLED = {
    "ana": {"right-index": "ana", "left-thumb": "ana-thumb"},
    "bo": {"right-index": "bo"},
    "mia": {"right-index": "mia"},
}
IMPORTED = {"max": {"right-little": "max"}}


def pictures(agent, finger):
    """Files of the touches that `simulate touch` makes to enroll a finger. It uses up the agent's reader."""
    reader, files = agent.reader, []
    call = agent.begin("enroll", "tess", "right-index", "--consent")
    call.wait_for("touch")
    # The command sends to the socket that the agent names, so a listener there sees each picture.
    named = reader.path
    reader.path = named.rename(named.with_suffix(".moved"))
    with socket.create_server(str(named), family=socket.AF_UNIX) as listener, ThreadPoolExecutor() as pool:
        while call.status is None:
            touching = pool.submit(reader.touch, finger)
            with listener.accept()[0] as connection, connection.makefile("rb") as stream:
                width, height = struct.unpack("=ii", stream.read(8))
                files.append(agent.folder / f"{finger}-{len(files)}.png")
                Image.frombytes("L", (width, height), stream.read(width * height)).save(files[-1])
            reader.touch(files[-1])
            touching.result()
            while (event := call.next_event()) and event["event"] != "touch":
                pass
    call.ok
    return files


def record(sample, make_agent):
    touches = pictures(make_agent(hardware=ImageReader).set_up(), IMPORTED["max"]["right-little"])
    user = system_users()[0]
    with Fprintd(sample.folder.parent / "fprintd") as fprintd:
        fprintd.start().enroll(user, "right-little-finger", touches)

    agent = make_agent(hardware=ImageReader).set_up()
    for name, role in {"ana": "operator", "bo": "operator", "mia": "manager", "max": "operator"}.items():
        agent.hire(name, role, finger=False)
        for slot, finger in ENROLLED.get(name, {}).items():
            agent.enroll(name, slot, finger).ok
    source = "--fprintd", "--fprintd-dir", fprintd.state, "--user", f"{user}=max"
    assert agent.run("operator", "import", *source, "--consent").ok["skipped"] == []
    for name, fingers in (ENROLLED | IMPORTED).items():
        agent.run("unlock", name, fingers=next(iter(fingers.values()))).ok
        agent.run("secret", "put", "own", "--bind", "current-set", stdin=f"of {name}").ok
    sample.facts |= {"enrolled": ENROLLED, "imported": IMPORTED, "pins": PINS}
    sample.keep_device(agent)
