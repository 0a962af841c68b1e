"""Consent, the switch for finger unlock, and how long templates are kept."""

import hashlib
import unicodedata
from datetime import UTC, datetime

from support.accounts import ANA, PASSWORD, sign_in, token
from support.agent import PINS
from support.clock import restart_at, set_calendar
from support.faketime import Clock
from support.peer_supabase import Supabase
from support.vault_files import Database

pytest_plugins = ["support.sign_ins"]


def consents(agent, name="ana"):
    return agent.ask("ListConsents", name=name).ok


def logged(agent, event):
    return agent.run("audit", "show", "--event", event).ok["entries"]


def on_chip(agent):
    return sorted(agent.reader.command("LIST").split())


def stock_up(agent):
    """In ana's session."""
    for name, flags in {"current": [], "any": ["--bind", "any-set"]}.items():
        agent.run("secret", "put", name, "--proof", "finger-or-pin", *flags, stdin=name).ok


def assert_only_current_set_ended(agent):
    agent.unlock("ana")
    assert agent.run("secret", "get", "current", pin=PINS["ana"]).code == "enrollment_changed"
    assert agent.run("secret", "get", "any", pin=PINS["ana"]).data == b"any"


def test_consent_is_recorded_and_can_be_withdrawn(agent, app_user):
    text = agent.run("consent", "text").ok
    # A changed text needs a new version.
    digest = hashlib.sha256(text["text"].encode()).hexdigest()[:12]
    assert (text["version"], digest, text["retention_days"]) == (1, "9c281b96713c", 1095)
    other_text = agent.ask("Enroll", name="ana", finger="left-ring", consent=True, consent_version=2)
    assert "version 1" in other_text.error["message"]

    (record,) = agent.run("consent", "show", "ana").ok["consents"]
    expected = {"finger": "right-index", "text_version": 1, "witness": "tess", "source": "enrollment"}
    assert record.items() >= expected.items()
    (entry,) = logged(agent, "consent")
    assert (entry["subject_name"], entry["operator_name"], entry["detail"]) == (
        "ana",
        "tess",
        "text 1, enrollment",
    )
    assert abs(datetime.fromisoformat(record["given"]) - datetime.fromisoformat(entry["time"])).seconds < 60
    assert agent.run("consent", "show", "ana", user=app_user).code == "not_permitted"

    agent.hire("bo")
    agent.unlock("ana")
    stock_up(agent)
    assert agent.run("consent", "show", "ana", user=app_user).ok["consents"] == [record]
    assert agent.run("consent", "withdraw", "bo", user=app_user).code == "not_permitted"
    assert agent.run("consent", "withdraw", "ana", fingers="ana", user=app_user).ok["fingers"] == []
    assert on_chip(agent) == ["bo"] and len(logged(agent, "consent_withdrawn")) == 1
    agent.reader.enrolled.remove("ana")
    state = consents(agent.restart())
    assert state["consents"] == [] and datetime.fromisoformat(state["withdrawn"]) <= datetime.now(UTC)
    assert_only_current_set_ended(agent)

    agent.unlock("tess")
    agent.enroll("ana", "left-ring", "ring", "--reset").ok
    assert "withdrawn" not in consents(agent)


def test_fingers_switch_off_and_on_and_the_login_stays(attach):
    with Supabase() as server:
        server.add_account(ANA, PASSWORD)
        agent = attach(server, "supabase")
        sign_in(agent).ok
        server.wait_until(lambda: server.setups)
        agent.run("secret", "put", "by-finger", stdin="kept").ok

        off = agent.run("finger-unlock", "off", "ana", fingers="ana").ok
        assert (off["finger_unlock"], off["items_destroyed"], off["fingers"]) == (False, 0, ["right-index"])
        server.wait_until(lambda: not server.setups[ANA]["enabled"])
        agent.restart().unlock("tess")
        agent.hire("bo")
        listed = agent.run("operator", "list").ok["operators"]
        assert [one["name"] for one in listed if not one["finger_unlock"]] == ["ana"]
        search = agent.begin("unlock")
        search.wait_for("touch")
        agent.reader.touch("ana")
        search.wait_for("miss")
        assert search.finish("bo").ok["operator"] == "bo"
        named = agent.begin("unlock", "ana")
        prompt = named.wait_for("prompt")
        assert prompt["methods"] == ["pin"]
        agent.run("prompt", "pin", prompt["id"], "ana", pin=PINS["ana"]).ok
        assert named.finish().ok["method"] == "pin" and token(agent)
        assert "switched off" in agent.run("secret", "get", "by-finger").error["message"]
        assert agent.run("finger-unlock", "off", "bo").code == "not_permitted"

        assert agent.run("finger-unlock", "on", "ana", pin=PINS["ana"]).ok["finger_unlock"]
        server.wait_until(lambda: server.setups[ANA]["enabled"])
        agent.run("unlock", fingers="ana").ok
        assert agent.run("secret", "get", "by-finger", fingers="ana").data == b"kept" and token(agent)

    # A technician can switch them off, but not on again without their owner.
    agent.unlock("tess")
    assert agent.run("finger-unlock", "off", "tess", pin=PINS["tess"]).code == "not_enrolled"
    assert agent.run("finger-unlock", "off", "ana").ok["operator"] == "tess"
    assert agent.run("finger-unlock", "on", "ana", pin=PINS["tess"]).code == "wrong_pin"
    assert agent.run("finger-unlock", "on", "ana", pin=PINS["ana"]).ok["operator"] == "ana"
    assert [entry["detail"] for entry in logged(agent, "finger_unlock")] == ["off", "on", "off", "on"]


def test_unused_templates_end_without_a_time_service_and_no_jump_of_the_clock_ages_them(agent):
    agent.hire("bo")
    agent.unlock("ana")
    stock_up(agent)
    restart_at(agent, 0)

    def live(*days):
        """Each call lets the agent look at the date, and reading the log waits for what it then writes."""
        for day in days:
            set_calendar(agent, day)
            consents(agent)
            agent.ask("SealAudit").ok
        return [one["days_left"] for name in ("ana", "bo") for one in consents(agent, name)["consents"]]

    # Ten years ahead, back to 1970, and home again. The use in 1970 must not make bo's finger look old.
    assert live(3650, 3652) == [1093, 1093] and consents(agent)["retention_running"]
    set_calendar(agent, -20000)
    agent.run("unlock", "bo", fingers="bo").ok
    assert live(0) == [1095, 1095]

    writes = agent.status()["vault"]["anchor_writes"]
    live(*range(30, 600, 30))
    agent.run("unlock", "bo", fingers="bo").ok
    assert live(570) == [525, 1095]
    keybag = Database(agent.database).keybag
    agent.run("unlock", "bo", fingers="bo").ok
    assert live(570) == [525, 1095] and Database(agent.database).keybag == keybag
    assert live(*range(600, 1081, 30), 1094) == [1, 571]
    assert agent.status()["vault"]["anchor_writes"] == writes

    watcher = agent.watch()
    assert live(1096) == [569]
    assert watcher.wait_for("enrollment_changed")["operator"] == "ana"
    assert [(one["subject_name"], one["detail"]) for one in logged(agent, "finger_retired")] == [
        ("ana", "right-index")
    ]
    # The reader takes its calls in turn, so the deletion is over once this is.
    agent.run("unlock", "bo", fingers="bo").ok
    assert on_chip(agent) == ["bo"]
    assert_only_current_set_ended(agent)

    agent.reader.enrolled.remove("ana")
    agent.configure(privacy={"retention": "never"})
    restart_at(agent, 1100)
    assert "retention_days" not in agent.run("consent", "text").ok
    assert "days_left" not in consents(agent, "bo")["consents"][0]


def test_a_device_whose_calendar_starts_again_at_each_boot_counts_its_running_time(agent):
    agent.hire("bo")
    agent.configure(privacy={"retention": "30d"})
    clock = Clock(agent)

    def run_for(days):
        """Returns the days left. The second call follows what the first has had the agent write."""
        clock.skip(days * 86400)
        for _ in range(2):
            agent.ask("Status").ok
            agent.ask("SealAudit").ok
        agent.stop()
        clock.skip(-clock.offset)
        clock.restart()
        agent.unlock("tess")
        return [one["days_left"] for name in ("ana", "bo") for one in consents(agent, name)["consents"]]

    assert run_for(20) == [10, 10]
    agent.run("unlock", "bo", fingers="bo").ok
    assert run_for(9) == [1, 21]
    assert run_for(2) == [19]
    assert [one["subject_name"] for one in logged(agent, "finger_retired")] == ["ana"]


def test_a_pin_opens_however_its_accents_are_typed(agent):
    composed, decomposed = (unicodedata.normalize(form, "crème-brûlée") for form in ("NFC", "NFD"))
    for name, chosen in {"bo": decomposed, "mia": composed}.items():
        agent.run("operator", "add", name, new_pin=chosen).ok
    for name in ("bo", "mia"):
        for typed in (composed, decomposed):
            agent.run("unlock", name, pin=typed).ok
    assert agent.run("unlock", "bo", pin="creme-brulee").code == "wrong_pin"
