"""What the command line prints without --json and without a terminal, against the real agent."""

import os
import re
import subprocess

from support.agent import PINS
from support.programs import BIN


def plain(agent, line, stdin=b"", status=0):
    """Standard output as bytes, and standard error as text."""
    done = subprocess.run(
        [BIN / "thumblatch", "--socket", agent.socket, *line.split()], input=stdin, capture_output=True
    )
    assert done.returncode == status, done.stderr
    return done.stdout, done.stderr.decode()


def rows(agent, line):
    return [re.split(r"  +", row) for row in plain(agent, line)[0].decode().splitlines()]


def test_a_secret_comes_back_byte_for_byte(till):
    value = bytes(range(256)) * 4095 + b"\r\n"
    assert plain(till, "secret put blob --proof pin", stdin=value)[0] == b""
    pin_from_windows = b"\xef\xbb\xbf" + PINS["ana"].encode() + b"\r\n"
    assert plain(till, "secret get blob --pin-file -", stdin=pin_from_windows)[0] == value


def test_status_and_lists_are_tables(till):
    status = dict(rows(till, "status ana"))
    assert (status["State"], status["Operator"]) == ("unlocked", "ana (operator)")
    assert "simulated" in status["Reader"] and status["Fingers"] == "ana: right-index"
    assert ["ana", "operator", "right-index", "set", "none", "none"] in rows(till, "operator list")

    assert rows(till, "key list") == []
    plain(till, "key create receipts --reuse 5m")
    key = dict(zip(*rows(till, "key list"), strict=True))
    assert (key["NAME"], key["REUSE"], key["USE"]) == ("receipts", "5m", "sign")
    assert (key["KEPT IN"], key["BIND"], key["EXPIRES"]) == ("software", "current-set", "never")
    info = dict(rows(till, "key info receipts"))
    assert info["Bind"] == "current-set: destroyed by a change of fingers"
    assert info["Kept in"] == "software: the vault has the file anchor"
    assert info["Version 1"].endswith("in use")


def test_a_failure_names_the_command_to_type(make_agent):
    agent = make_agent()
    assert "thumblatch setup" in plain(agent, "unlock", status=1)[1]
    agent.set_up().run("lock").ok
    out, said = plain(agent, "secret put token", stdin=b"x", status=1)
    assert out == b"" and "thumblatch unlock" in said


def test_a_prompt_for_a_pin_says_how_to_answer_it(agent):
    command = [BIN / "thumblatch", "--socket", agent.socket, "unlock", "ana", "--use-pin"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as unlock:
        advice = next(line for line in unlock.stderr if "prompt pin" in line).split("thumblatch ")[-1]
        plain(agent, advice.replace("NAME", "ana") + " --pin-file -", stdin=PINS["ana"].encode())
        assert "Unlocked for ana, by PIN" in unlock.stderr.read()


def test_the_log_and_the_diagnosis_read_as_tables(till):
    plain(till, "key create k --owner device --proof none")
    plain(till, "key sign k --reason Receipt")
    entry = dict(zip(*rows(till, "audit show --last 1"), strict=True))
    assert (entry["EVENT"], entry["OPERATOR"], entry["USER"]) == ("sign", "ana", str(os.geteuid()))
    assert entry["ABOUT"].startswith("key:k; Receipt; ")

    key = till.scratch_file(plain(till, "audit key")[0])
    lines = plain(till, "audit export")[0].splitlines(keepends=True)
    verify = f"audit verify --public-key {key}"
    assert f"Entries 1 to {entry['ENTRY']} are as the device" in plain(till, verify, b"".join(lines))[1]
    assert (
        "Entry 2 is missing before line 2"
        in plain(till, verify, b"".join(lines[:1] + lines[2:]), status=1)[1]
    )

    till.database.chmod(0o666)
    report = plain(till, "doctor", status=1)[0].decode()
    assert re.search(r"^ok +sign +ECDSA \(\d+\.\d ms\)$", report, re.MULTILINE)
    assert re.search(r"^failed +permissions .*\n +Remedy: Run chmod", report, re.MULTILINE)
    assert report.splitlines()[-1].startswith("1 check failed")


def test_watch_prints_every_member_and_says_what_an_expiry_means(till):
    command = [BIN / "thumblatch", "--socket", till.socket, "watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        try:
            assert watch.stdout.readline().endswith(" watching operator=ana state=unlocked\n")
            till.run("verify", "--reason", 'Say "yes"', fingers=["ana"]).ok
            assert r' purpose="Say \"yes\"" methods=finger,pin ' in watch.stdout.readline()
            till.run("key", "create", "my key", "--expires", "1s").ok
            line = next(line for line in watch.stdout if " expired " in line)
            assert ' item="my key" ' in line and "once it is rotated" in line
        finally:
            watch.kill()
