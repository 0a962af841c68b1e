"""Real fingers, through libfprint and the built programs."""

import subprocess
import sys

import pytest
from PIL import Image

from support.fprintd import Fprintd, system_users
from support.programs import BIN, ROOT, public_data
from support.readers import ImageReader


def pictures(name, *impressions):
    return [public_data(f"fingers/{name}") / f"{impression}.png" for impression in impressions]


def finger(name, number):
    return pictures(name, *(f"{number}_{impression}" for impression in range(1, 9)))


def reasons(call):
    return [event["reason"] for event in call.events if event["event"] == "retry"]


@pytest.fixture
def agent(make_agent):
    agent = make_agent(hardware=ImageReader).set_up()
    agent.hire("ana", finger=False)
    return agent


@pytest.fixture
def patches(folder):
    """The middle 100 by 100 pixels of one finger's pictures."""
    files = []
    for path in finger("fvc2002-db2b", 101):
        files.append(folder / path.name)
        Image.open(path).crop((98, 230, 198, 330)).save(files[-1])
    return files


def test_the_accuracy_benchmark_meets_its_goals_on_the_set_that_fools_libfprint():
    command = [
        sys.executable,
        ROOT / "scripts/bench-accuracy",
        "--programs",
        BIN,
        "--fingers",
        public_data("fingers"),
    ]
    command += [
        "--set",
        "fvs",
        "--view",
        "whole",
        "--view",
        "frame and dirt",
        "--view",
        "192 x 270 at 375 dpi",
    ]
    done = subprocess.run(
        [*command, "--only", "named", "--only", "enrollment", "--only", "agent"],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "| whole: strangers accepted | 0 of 1,056 |" in done.stdout
    assert "| agent, fvs: strangers accepted | 0 of 48 |" in done.stdout


@pytest.mark.parametrize("position", [0, 2])
def test_a_stray_touch_is_asked_for_again_and_lets_nobody_in(agent, position):
    own, other = finger("fvc2002-db2b", 101), finger("fvc2002-db2b", 102)
    # The stray is someone's finger too, which makes no duplicate of a touch that is not stored.
    agent.enroll("tess", "right-index", other[1:6]).ok
    call = agent.enroll("ana", "right-index", [*own[:position], other[0], *own[position:5]])
    assert (call.ok["fingers"], reasons(call)) == (["right-index"], ["different_finger"])
    assert agent.run("unlock", "ana", fingers=[other[0], other[6], own[5]]).kinds.count("miss") == 2


def test_a_stray_that_is_like_one_touch_by_chance_shows_against_all_four(agent):
    call = agent.enroll(
        "ana",
        "right-index",
        pictures("neuro-crossmatch", "013-4_1", "013-4_2", "013-4_3", "013-4_4", "017-4_1", "013-4_5"),
    )
    assert (call.ok["fingers"], reasons(call)) == (["right-index"], ["different_finger"])


def test_five_peoples_fingers_do_not_enroll_as_one(agent):
    call = agent.enroll("ana", "right-index", pictures("fvs", "3_1", "9_1", "11_1", "12_1", "5_1", "6_1"))
    assert (call.code, reasons(call)) == ("finger_unreadable", ["different_finger"] * 4)


def test_a_patch_is_asked_for_again_with_advice_and_is_never_a_miss(agent, patches):
    call = agent.enroll("ana", "right-index", patches)
    assert (call.code, len(reasons(call))) == ("finger_unreadable", 4)
    assert set(reasons(call)) <= {"press_more", "center_finger"}
    assert "another finger" in call.error["message"] and "PIN" in call.error["message"]
    whole = finger("fvc2002-db2b", 101)
    assert agent.enroll("ana", "right-index", [*patches[:3], *whole[:5]]).ok["fingers"] == ["right-index"]
    call = agent.run("unlock", "ana", fingers=[*patches, whole[5]])
    assert (call.ok["method"], len(reasons(call)), agent.misses("ana")) == ("finger", 8, 0)
    assert "miss" not in call.kinds


def test_fprintds_prints_are_held_to_the_rules_of_an_enrollment(agent, folder, patches):
    first, second = system_users()
    taken, twice, mixed, other = (finger("fvc2002-db2b", number) for number in (103, 104, 105, 106))
    with Fprintd(folder / "fprintd") as fprintd:
        fprintd.start().enroll(first, "left-thumb", taken[:5])
        fprintd.enroll(first, "left-index-finger", [*mixed[:4], other[0]])
        fprintd.enroll(first, "left-middle-finger", patches[:5])
        fprintd.enroll(first, "left-ring-finger", twice[:5])
    (ring,) = fprintd.state.glob(f"{first}/*/*/4")
    copy = fprintd.state / second / ring.relative_to(fprintd.state / first)
    copy.parent.mkdir(parents=True)
    copy.write_bytes(ring.read_bytes())
    agent.enroll("ana", "right-index", taken[3:]).ok

    report = agent.run("operator", "import", "--fprintd", "--fprintd-dir", fprintd.state, "--consent").ok
    skipped = {one["file"][-1]: one["code"] for one in report["skipped"]}
    assert skipped == {
        "1": "duplicate_finger",
        "2": "finger_unreadable",
        "3": "finger_unreadable",
        "4": "duplicate_finger",
    }
    assert [one["fingers"] for one in report["operators"]] == [["left-ring"]]
