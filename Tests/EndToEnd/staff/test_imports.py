"""Moving in, from a roster and from fprintd.

A longer run: THUMBLATCH_SOAK=998 pytest -s staff/test_imports.py -k long
"""

import csv
import io
import os
import re
import shutil
import subprocess
import time

import pexpect
import pytest

from support.agent import PINS
from support.fprintd import Fprintd, system_users
from support.programs import BIN, public_data
from support.readers import ImageReader
from support.vault_files import sql

PEOPLE = [("Zoë O’Neil", "manager"), ('Smith, "Bo"; Jr', "operator"), ("007", "technician")]
LONG = min(998, int(os.environ.get("THUMBLATCH_SOAK", "40")))


def saved(rows, separator=",", ending="\r\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending, **options).writerows(rows)
    return text.getvalue()


def names(agent):
    return sorted(one["name"] for one in agent.ask("ListOperators").ok["operators"])


def plain(agent, *arguments):
    command = [BIN / "thumblatch", "--socket", agent.socket, "operator", "import", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_rosters_are_read_as_spreadsheets_save_them(agent):
    rows = [("name", "role"), *PEOPLE]
    text = saved(rows)
    wide = [("No.", " ROLE ", "Note", "Name", "")] + [
        (1, r.title(), "a\nb", f"\xa0{n} ", "") for n, r in PEOPLE
    ]
    titled = [("Staff; name, role", ""), ("", ""), (), rows[0], rows[1], ("", " "), (), *rows[2:], ("", "")]
    files = [
        *(saved(table, separator) for table in (rows, wide, titled) for separator in ",;\t"),
        *(saved(rows, ending=ending) for ending in ("\n", "\r", "\r\r\n")),
        saved(rows, quoting=csv.QUOTE_ALL),
        "sep=|\r\n" + saved(rows, "|"),
        '\ufeff"SEP=;"\n' + saved(rows, ";"),
        text.rstrip().replace("007", '="007"') + "\x1a",
        "\ufeff" + saved(rows[:2]) + "\ufeff" + saved([rows[0], *rows[2:]]),
    ]
    files = [file.encode() for file in files]
    files += [("\ufeff" + text).encode(order) for order in ("utf-16-le", "utf-16-be")]
    for file in files:
        report = agent.ask("ImportOperators", roster=file, dry_run=True).ok
        assert ([(one["name"], one["role"]) for one in report["operators"]], report["faults"]) == (
            PEOPLE,
            [],
        ), file

    for file, cause in [
        (b"", "no row with the headings"),
        (b"name,job\nbo,operator", "no row with the headings"),
        (b"name,role\n,\n", "nobody"),
        (b"name,role,Name\nbo,operator,x", "twice"),
        (b"PK\x03\x04\x14\0", "workbook"),
        (text.encode("utf-16")[:-1], "not valid UTF-16LE in line 4"),
        (b"name,role\nbo\0,operator\n", "binary"),
        (text.encode("utf-32"), "UTF-32"),
        (text.encode("utf-16-le"), "without a byte order mark"),
        (text.encode() + "Renée,operator".encode("cp1252"), "not valid UTF-8 in line 5"),
        (b"name,role\n" + b"x,operator\n" * 1001, "1000"),
        (b"name,role\n" + b"".join(b"p%d,operator\n" % n for n in range(999)), "1001 operators"),
    ]:
        assert cause in agent.run("operator", "import", "-", stdin=file).error["message"], file[:40]
    assert names(agent) == ["ana", "tess"]


def test_another_encoding_is_refused_until_it_is_named(agent):
    people = {
        "windows-1251": "Ольга Иванова",
        "windows-1250": "Łukasz",
        "cp1252": "Zoë O’Neil",
        "windows-1255": "שרה",
        "shift_jis": "山田",
        "utf-16be": "Renée",
    }
    for encoding, name in people.items():
        roster = agent.scratch_file(f"role,name\r\noperator,{name}".encode(encoding))
        refused = plain(agent, roster)
        assert refused.returncode == 2 and "--encoding NAME" in refused.stderr, refused
        assert agent.run("operator", "import", roster, "--encoding", encoding).ok["encoding"] == encoding
    for encoding, cause in [("klingon", "iconv -l"), ("ascii//IGNORE", "iconv -l"), ("ascii", "in line 2")]:
        refused = agent.run(
            "operator", "import", "-", "--encoding", encoding, stdin=b"name,role\n\xe9,manager"
        )
        assert cause in refused.error["message"]
    assert names(agent) == sorted(["ana", "tess", *people.values()])


def test_every_fault_is_named_with_its_row_and_nobody_is_added(agent):
    roster = (
        'sep=,\n"Staff\nlist"\nrole,name\noperator,Straße\n\nboss,bo\noperator,STRASSE\nmanager,\n'
        "operator,ANA\noperator,Smith, John\n,Total: 7\nnone,\x1b[2J\n"
        'operator,#REF!\noperator,"open\nmanager,mia\n'
    )
    expected = [
        (5, '"boss"'), (6, "row 3"), (7, "name is empty"), (8, "already"), (9, "more cells"),
        (10, "role is empty"), (11, "cannot be shown"), (11, '"none"'), (12, "#REF!"), (13, "quote"),
    ]  # fmt: skip
    faults = agent.ask("ImportOperators", roster=roster.encode(), dry_run=True).ok["faults"]
    for fault, (row, words) in zip(faults, expected, strict=True):
        assert fault["row"] == row and words in fault["message"], fault
    refusal = agent.ask("ImportOperators", roster=roster.encode()).error["message"]
    pins = agent.folder / "pins.csv"
    for flags in (["--dry-run"], ["--output", pins]):
        done = plain(agent, agent.scratch_file(roster), *flags)
        assert (done.returncode, done.stdout) == (2, "") and "\x1b" not in done.stderr
        for said in (done.stderr, refusal):
            assert re.findall(r"Row (\d+):", said) == [str(row) for row, _ in expected]
    assert names(agent) == ["ana", "tess"] and not pins.exists()


def test_a_name_that_the_spreadsheet_spoilt_is_refused(agent):
    spoilt = {"#DIV/0!": "formula", "Err:502": "formula", "?ukasz": "UTF-8", "1,23457E+11": "as text"}
    roster = "name;role\n" + "".join(f"{name};operator\n" for name in [*spoilt, "#7", "1E5", "C+"])
    faults = agent.ask("ImportOperators", roster=roster.encode(), dry_run=True).ok["faults"]
    for fault, remedy in zip(faults, spoilt.values(), strict=True):
        assert remedy in fault["message"]


def test_an_import_hands_out_temporary_pins_that_stay_text(agent):
    people = [*PEOPLE, ("=1+1", "operator")]
    roster, pins = agent.scratch_file(saved([("name", "role"), *people])), agent.folder / "pins.csv"
    assert "temporary_pin" not in str(agent.run("operator", "import", roster, "--dry-run").ok)
    assert "new file" in plain(agent, roster, "--output", roster).stderr
    assert names(agent) == ["ana", "tess"]

    writes = agent.status()["vault"]["anchor_writes"]
    done = plain(agent, roster, "--output", pins)
    assert done.returncode == 0 and pins.stat().st_mode & 0o777 == 0o600, done
    assert agent.status()["vault"]["anchor_writes"] == writes + 2
    rows = list(csv.DictReader(io.StringIO(pins.read_text("utf-8-sig"))))
    assert [row["name"] for row in rows] == [people[0][0], people[1][0], "'007", "'=1+1"]
    assert all(re.fullmatch(r"'[1-9]\d{7}", row["temporary_pin"]) for row in rows)
    issued = [row["temporary_pin"][1:] for row in rows]
    assert len(set(issued)) == 4 and not any(pin in done.stdout + done.stderr + agent.log for pin in issued)

    longer = agent.scratch_file(roster.read_bytes() + b"mia,manager\n")
    assert plain(agent, longer).returncode == 2
    done = plain(agent, longer, "--skip-existing")
    assert re.fullmatch(r'\ufeff"name".*\n"mia","manager","yes","none","\'\d{8}"\n', done.stdout), done
    assert done.stderr.count("Skipped: Row") == 4

    zoe = people[0][0]
    assert agent.restart().run("unlock", zoe, pin=issued[0]).code == "pin_change_required"
    agent.run("operator", "set-pin", zoe, pin=issued[0], new_pin=PINS["mia"]).ok
    agent.run("unlock", zoe, pin=PINS["mia"]).ok
    assert agent.run("operator", "import", roster, "--dry-run").code == "not_permitted"


@pytest.mark.timeout(900)
def test_a_long_import_holds_nobody_up_and_a_lock_undoes_it(agent):
    agent.run("secret", "put", "door", "--owner", "device", "--proof", "none", stdin="open").ok
    roster = saved([("name", "role"), *((f"clerk {n}", "operator") for n in range(LONG))])

    def begin(text):
        """The file for the PINs is made just before the agent is asked."""
        call = agent.begin("operator", "import", "-", "--output", pins, stdin=text)
        while not pins.exists():
            assert call.process.poll() is None, call.finish()
            agent.ask("Status").ok
        return call

    pins = agent.folder / "pins.csv"
    call = begin(saved([("name", "role"), *((f"clerk {n}", "operator") for n in range(998))]))
    for _ in range(20):
        assert agent.ask("GetSecret", name="door").data == b"open"
    agent.run("lock").ok
    assert call.finish().code == "locked" and names(agent) == ["ana", "tess"] and not pins.exists()

    agent.unlock("tess")
    start, call, waits, counts = time.monotonic(), begin(roster), [], set()
    while call.process.poll() is None and len(counts) < 2:
        asked = time.monotonic()
        agent.ask("GetSecret", name="door").ok
        waits.append(time.monotonic() - asked)
        counts.add(sql(agent.database, "SELECT count(*) FROM bags")[0][0])
    assert len(call.finish().ok["operators"]) == LONG and counts <= {3, 3 + LONG}
    assert len(names(agent.restart())) == 2 + LONG
    print(
        f"{LONG} rows in {time.monotonic() - start:.1f} s; longest of {len(waits)} reads {max(waits):.2f} s"
    )


def test_prints_that_fprintd_enrolled_unlock(make_agent, folder):
    def touches(finger):
        return sorted(public_data("fingers/fvc2002-db1b").glob(f"{finger}_*.png"))

    first, second = system_users()
    with Fprintd(folder / "fprintd") as fprintd:
        fprintd.start().enroll(first, "right-index-finger", touches(102)[:5])
        fprintd.enroll(second, "right-little-finger", touches(107)[:5])
        fprintd.enroll(second, "left-little-finger", touches(103)[:5])
    (whole,) = fprintd.state.glob(f"{first}/*/*/7")
    content = whole.read_bytes()
    damaged = {"1": content[: len(content) // 2], "2": b"", "3": content[:-1], "notes": b"x"}
    for name, data in damaged.items():
        whole.with_name(name).write_bytes(data)
    os.mkfifo(whole.with_name("4"))
    whole.with_name("5").write_bytes(content.replace(b"virtual_image", b"another_brand"))
    shutil.copytree(fprintd.state / second, fprintd.state / "refuser")
    for unwanted in [*fprintd.state.glob(f"{second}/*/*/5"), *fprintd.state.glob("refuser/*/*/a")]:
        unwanted.unlink()

    agent = make_agent(hardware=ImageReader).set_up()
    agent.hire("ana", finger=False)
    agent.unlock("ana")
    agent.run("secret", "put", "hers", "--bind", "any-set", "--proof", "pin", stdin="x").ok
    agent.unlock("tess")
    command = ["operator", "import", "--fprintd", "--fprintd-dir", fprintd.state]
    plan = agent.run(*command, "--dry-run").ok
    assert {one["name"] for one in plan["operators"]} == {first, second, "refuser"}
    place = whole.parent.relative_to(fprintd.state)
    assert sorted(one["file"] for one in plan["skipped"]) == [f"{place}/{n}" for n in [*"12345", "notes"]]
    assert "consent" in agent.run(*command).error["message"]
    assert "consent" in agent.ask("ImportPrints", prints=[]).error["message"]
    assert "any-set" in str(agent.run(*command, "--user", f"{second}=ana", "--consent").ok["skipped"])
    assert names(agent) == ["ana", "tess"]

    choice = ["--user", f"{first}=ANA", "--user", second, "--user", "refuser", "--reset"]
    line = [str(word) for word in ["--socket", agent.socket, *command, *choice]]
    child = pexpect.spawn(str(BIN / "thumblatch"), line, encoding="utf-8", timeout=120)
    for name, answer in sorted({"ana": "y", second: "y", "refuser": "n"}.items()):
        child.expect_exact(f"Does {name} agree?")
        assert "template of your fingerprint" in child.before
        child.sendline(answer)
    screen = child.read()
    assert child.wait() == 0 and f"Skipped: {place}/1: " in screen and "ended 1 item" in screen, screen
    assert names(agent) == sorted(["ana", second, "tess"]) and whole.read_bytes() == content
    (record,) = agent.run("consent", "show", "ana").ok["consents"]
    assert (record["finger"], record["source"], record["witness"]) == ("right-index", "fprintd", "tess")
    assert agent.run(*command, *choice[:4], "--consent").ok["operators"] == []

    agent.restart()
    assert agent.run("unlock", fingers=[touches(102)[5]]).ok == {"operator": "ana", "method": "finger"}
    pin = re.search(r"right-little +(\d{8})", screen)[1]
    agent.run("operator", "set-pin", second, pin=pin, new_pin=PINS["bo"]).ok
    assert agent.run("unlock", fingers=[touches(107)[5]]).ok == {"operator": second, "method": "finger"}
