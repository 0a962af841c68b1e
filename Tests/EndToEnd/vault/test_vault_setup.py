"""A power cut or a failed write at every step of making a vault, and of erasing one."""

import errno

import pytest

from support.agent import PINS
from support.images import Image, PowerCuts
from support.steps import distinct_numbers, unless_thorough_only_on
from support.stock import THOROUGH, enter, hurry_chip, is_revoked, stock, unlock

pytest_plugins = ["support.steps"]
pytestmark = pytest.mark.timeout(600)


def set_up(agent):
    return agent.ask("Setup", name="tess", new_pin=PINS["tess"])


def reset(agent):
    hurry_chip(agent, prints=3)
    return agent.ask("Reset", confirm=True)


def has_vault(agent):
    status = agent.ask("Status").ok
    assert ("anchor" in status) == (status["state"] != "unprovisioned"), status
    return "anchor" in status


def distinct_images(images):
    """What is in an unfinished database is never read."""

    def essence(image):
        return image.tpm, frozenset(file for file in image.disk if ".db.new" not in file[0].name)

    def names(image):
        return frozenset(name for name, _ in image.disk)

    return images if THOROUGH else {(essence(image), names(image)): image for image in images}.values()


def indices(agent):
    return len(agent.tpm.handles("nv-index")) if agent.tpm.process else 0


def finish_setup(agent, anchor):
    """Whether it was already done."""
    was_done = has_vault(agent)
    (unlock(agent, "tess") if was_done else set_up(agent)).ok
    assert agent.ask("Status").ok["anchor"] == anchor
    assert indices(agent) == (2 if anchor == "tpm" else 0)
    return was_done


def check_erased(agent):
    assert not has_vault(agent) and indices(agent) == 0
    # The list of records that a chip has yet to forget is meant to outlast a reset.
    assert {path.name.split(".")[0] for path in agent.state.rglob("*")} <= {
        "anchor",
        "last-reset",
        "chip-erasures",
    }


@unless_thorough_only_on("tpm")
def test_a_power_cut_at_each_step_of_setup(make_agent, make_stepper, anchor):
    agent = make_agent()
    stepper = make_stepper(agent)
    with PowerCuts(agent) as cuts:
        stepper.watch(cuts.before)
        set_up(agent).ok
        stepper.watch()
        acknowledged = cuts.now()
    outcomes = {
        image: finish_setup(image.boot(agent), anchor)
        for image in {*distinct_images(cuts.images), *acknowledged}
    }
    assert set(outcomes.values()) == {False, True}
    assert all(outcomes[image] for image in acknowledged)


@unless_thorough_only_on("file")
def test_a_failure_at_each_step_of_setup(make_agent, make_stepper, anchor):
    agent = make_agent()
    stepper = make_stepper(agent)
    blank = Image.of(agent)
    steps = stepper.watch()
    set_up(agent).ok
    stepper.watch()
    outcomes = set()
    for number in distinct_numbers(steps):
        blank.boot(agent)
        taken = stepper.at(number, lambda step: errno.EIO)
        answer = set_up(agent)
        stepper.watch()
        assert answer.code in (None, "vault_unavailable" if taken[number - 1].command else "storage_failed")
        outcomes.add((answer.code is None, finish_setup(agent, anchor)))
    assert (False, False) in outcomes and (True, False) not in outcomes


@unless_thorough_only_on("tpm")
def test_a_power_cut_or_a_failure_at_each_step_of_reset(agent, make_stepper):
    stepper = make_stepper(agent)
    stock(agent)
    start = Image.of(agent)
    enter(start.boot(agent), "tess").ok
    with PowerCuts(agent) as cuts:
        steps = stepper.watch(cuts.before)
        assert reset(agent).ok["notes"] == []
        stepper.watch()
        acknowledged = cuts.now()

    def finish_reset():
        """Whether the vault was still there."""
        survived = has_vault(agent)
        assert not (survived and is_revoked(agent))
        assert reset(agent).ok["notes"] == []
        check_erased(agent)
        return survived

    assert {image.boot(agent) and finish_reset() for image in distinct_images(cuts.images)} == {False, True}
    for image in acknowledged:
        check_erased(image.boot(agent))
    for number in distinct_numbers(steps):
        enter(start.boot(agent), "tess").ok
        stepper.at(number, lambda step: errno.EIO)
        answer = reset(agent)
        stepper.watch()
        assert answer.code in (None, "storage_failed")
        if answer.code or answer.result["notes"]:
            finish_reset()
        check_erased(agent)
