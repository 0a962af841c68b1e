"""Keeping the sites' rosters from a company's staff list."""

import pytest

from support.backend import Backend
from support.backend_client import PASSWORD, login
from support.backend_fleet import people
from support.backend_stores import only_sqlite

pytest_plugins = ["support.backend_stores"]

HEADINGS = "Staff number,Name,Site,Role,Phone"
ROWS = [
    "0007,Ana Silva,North,manager,1",
    "1042,Ana Silva,North,operator,2",
    "8,Bo,North,technician,3",
    "8,Bo,South,operator,3",
    "9,Cy,South,operator,4",
]
NORTH = {"Ana Silva": "manager", "Ana Silva (1042)": "operator", "Bo": "technician"}


@pytest.fixture
def server(tmp_path, database):
    with Backend(tmp_path, database=database) as running:
        for site in ("North", "South"):
            running.command("site", "add", site)
        yield running


def imported(server, rows, *flags, headings=HEADINGS):
    result = server.command("roster", "import", "-", *flags, stdin="\n".join([headings, *rows]))
    return [(each["change"], each["name"]) for each in result["changes"]]


def refusal(server, rows, *flags, headings=HEADINGS):
    before = server.command("roster", "list")
    message = server.failure("roster", "import", "-", *flags, stdin="\n".join([headings, *rows]))["message"]
    assert server.command("roster", "list") == before
    return message


def test_the_next_export_adds_moves_and_retires(server):
    for name in ("Bo", "Cy"):
        server.add_account(name, PASSWORD)
    cy = server.command("roster", "add", "Cy", "--site", "South")["person"]["id"]
    before = server.command("roster", "list")
    plan = imported(server, ROWS, "--dry-run")
    assert server.command("roster", "list") == before
    assert imported(server, ROWS) == plan
    assert plan == [("added", "Ana Silva"), ("added", "Ana Silva"), ("added", "Bo"), ("changed", "Cy")]
    assert (people(server, "North"), people(server, "South")) == (NORTH, {"Bo": "operator", "Cy": "operator"})
    sites = server.command("site", "list")
    # A spreadsheet has dropped the zeros.
    assert imported(server, [row.lstrip("0") for row in ROWS]) == []
    assert server.command("site", "list") == sites

    later = [
        "7,Ana Lima,North,manager",
        "1042,Ana Silva,South,manager",
        "9,Cy,South,operator",
        "10,Di,North,operator",
    ]
    assert '"Bo"' in refusal(server, later)
    assert (
        imported(server, later, "--dry-run")
        == imported(server, later, "--retire", "1", "--rename", "1")
        == [
            ("retired", "Bo"),
            ("changed", "Ana Lima"),
            ("moved", "Ana Silva"),
            ("added", "Di"),
        ]
    )
    assert people(server, "North") == {"Ana Lima": "manager", "Di": "operator"}
    assert people(server, "South") == {"Ana Silva": "manager", "Cy": "operator"}
    assert [login(server, name, PASSWORD).status for name in ("Bo", "Cy")] == [403, 200]
    assert server.command("roster", "leave", "9")["person"]["id"] == cy


@only_sqlite
def test_a_partial_export_retires_nobody_unasked(server):
    imported(server, ROWS)
    assert "--retire 1" in refusal(server, ROWS[:-1])
    assert "--retire 2" in refusal(server, ROWS[:1], "--retire", "1")
    assert "--retire 1" in refusal(server, ROWS[:3] + ROWS[4:])
    assert "Row 6: The role is empty" in refusal(server, [*ROWS[:-1], "9,Cy,South"])
    assert imported(server, ROWS[:3]) == []
    one_site = ["Bo;manager;8", "Cy;operator;9"]
    assert "--site" in refusal(server, one_site, headings="name;role;number")
    assert imported(server, one_site, "--site", "South", headings="name;role;number") == [("changed", "Bo")]
    assert (people(server, "North"), people(server, "South")["Bo"]) == (NORTH, "manager")


@only_sqlite
def test_a_staff_number_alone_does_not_make_two_people_one(server):
    imported(server, ROWS)
    reused = [*ROWS[:-1], "9,Newcomer,South,operator"]
    message = refusal(server, reused, "--retire", "9")
    assert '"Cy" to "Newcomer"' in message and "--rename 1" in message
    assert "--rename 2" in refusal(server, ["7,Other,North,manager", *reused[1:]], "--rename", "1")
    south = [*ROWS[3:], "7,Di,South,operator"]
    assert "Row 4: The staff number 7 stands for" in refusal(server, south, "--rename", "9")
    assert imported(server, [*ROWS[3:], "7,Ana Silva,South,operator"]) == [("added", "Ana Silva")]


@only_sqlite
def test_every_fault_is_named_with_its_row(server):
    server.command("roster", "add", "Flo", "--site", "North")
    server.command("roster", "add", "Gil", "--site", "South", "--number", "20")
    faults = {
        "1,Bo,North,operator": "The staff number 1 is in row 2",
        ",Al,South,operator": '"Al" is in row 2',
        "1.23457E+11,Cy,North,operator": 'The staff number "1.23457E+11" was lost',
        "3,Di,Nroth,operator": "There is no site",
        "4,Ed,,operator": "The fleet has 2 sites",
        "5,Flo,North,operator": "This may or may not be",
        "6,Flo,North,operator": "This may or may not be",
        ",Gil,North,operator": "This may or may not be",
    }
    message = refusal(server, ["1,Al,North,operator", *faults], "--retire", "9")
    for row, words in enumerate(faults.values(), 3):
        assert f"Row {row}: {words}" in message


@only_sqlite
def test_the_limit_is_for_each_site(server):
    rows = [f"{number},p{number},{'North' if number < 1000 else 'South'},operator" for number in range(1002)]
    assert len(imported(server, rows)) == 1002
    assert (
        '"North" has reached its limit'
        in server.failure("roster", "add", "1001", "--site", "North")["message"]
    )
    server.command("roster", "add", "1", "--site", "South")
