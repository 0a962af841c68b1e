"""The FVC2002 prints, through the built programs and libfprint's matcher."""

from support.programs import public_data
from support.readers import ImageReader

PEOPLE = [str(number) for number in range(101, 111)]


def identify(agent, picture):
    """Whom one touch unlocks the device for, if anyone."""
    call = agent.begin("unlock")
    prompt = call.wait_for("touch")["id"]
    agent.reader.touch(picture)
    if call.next_event() is None:
        return call.ok["operator"]
    assert call.kinds[-1] == "miss", call
    # An unlock clears the miss, so that no wait builds up.
    agent.run("prompt", "cancel", prompt).ok
    agent.unlock("tess")
    return None


def test_the_owner_is_accepted_and_nobody_is_taken_for_someone_else(make_agent):
    pictures = public_data("fingers/fvc2002-db1b")
    agent = make_agent(hardware=ImageReader, lock={"idle": "never"}).set_up()
    for person in PEOPLE:
        agent.run("operator", "add", person, new_pin="fingers-only").ok
        touches = [pictures / f"{person}_{impression}.png" for impression in range(1, 6)]
        # The extra touch is searched among those enrolled so far, and must match none of them.
        extra = [] if person == PEOPLE[0] else touches[:1]
        agent.enroll(person, "right-index", extra + touches).ok

    probes = {f"{person}_{impression}": person for person in PEOPLE for impression in (6, 7, 8)}
    found = {probe: identify(agent, pictures / f"{probe}.png") for probe in probes}
    refused = [probe for probe in probes if found[probe] is None]
    print(f"{len(probes) - len(refused)} of {len(probes)} accepted; refused: {refused}")
    assert [probe for probe in probes if found[probe] not in (None, probes[probe])] == []
    assert len(refused) <= 1
