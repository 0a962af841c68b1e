"""The feed, its webhooks, and the approvals that devices hand in."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from support.approvals import FeedReader, checked, hand_in, make_token, published
from support.backend import Backend
from support.backend_client import call, connect, sql, stored
from support.backend_fleet import Member
from support.backend_keys import bearer, new_key
from support.backend_stores import only_postgresql, only_sqlite
from support.proxy import proxy_to
from support.receipts import Till
from support.waiting import eventually

pytest_plugins = ["support.backups", "support.webhooks"]


def sell(till, reference, **changes):
    return till.pay(till.envelope(reference=reference, **changes))


def references(events):
    return [event["data"]["reference"] for event in events]


def test_a_service_token_reads_each_payment_and_approval_once(server):
    till, reader, member, key = Till(server), FeedReader(server), Member(server).join(), new_key()
    assert reader.news() == []
    paid = sell(till, "s1").data["transactionId"]
    token = make_token(member.id, key, 1)
    for _ in range(2):
        assert hand_in(member, key, token).data["counter"] == "1"
    assert sell(till, "s2", amount="5000.00").status == 402
    sell(till, "r1", action="refund", fields={"refundOf": "s1"}).data

    events = reader.news(limit=1)
    kinds = ["payment.completed", "approval.signed", "payment.failed", "payment.completed"]
    assert [event["type"] for event in events] == kinds and reader.news() == []
    approval = events.pop(1)["data"]
    times = {"verify_exp": False, "verify_iat": False}
    assert checked(approval["token"], {"keys": [approval["key"]]}, options=times) == approval["claims"]
    assert [event["data"] for event in events] == server.payments() and events[2]["data"]["refundOf"] == paid

    for query in ("x", "&limit=0", "&limit=501"):
        reader.cursor = ""
        assert reader.ask(query).refusal == (400, "INVALID_REQUEST")
    for other in (member.token, till.user.tokens["accessToken"]):
        assert call(server, "GET", "/feed", None, bearer(other)).status == 401
    assert call(server, "GET", "/user/purchases", None, bearer(reader.token)).status == 401
    assert reader.token.encode() not in stored(server)
    server.command("service-token", "remove", "accounting")
    assert reader.ask().refusal == (401, "TOKEN_INVALID")


@only_sqlite
def test_a_device_hands_in_only_its_own_approvals_and_without_a_gap(server):
    member, other, key = Member(server).join(), Member(server).join(), new_key()
    for token, code in [
        (make_token(member.id, new_key(), 1), "VERIFICATION_FAILED"),
        (make_token(other.id, key, 1), "VERIFICATION_FAILED"),
        (make_token(member.id, key, 1, iss=other.id), "VERIFICATION_FAILED"),
        (make_token(member.id, key, 1, v=2), "INVALID_REQUEST"),
        (make_token(member.id, key, "many"), "INVALID_REQUEST"),
        ("..", "VERIFICATION_FAILED"),
    ]:
        assert hand_in(member, key, token).refusal[1] == code
    stranger = Till(server).terminal
    assert hand_in(stranger, key).refusal == (403, "DEVICE_NOT_JOINED")
    assert hand_in(member, key, make_token(member.id, key, 9), after=8).data["counter"] == "0"
    assert server.command("approval", "list")["approvals"] == []

    hand_in(other, new_key()).data
    assert [len(published(server, query)["keys"]) for query in ("", f"?device={member.id}")] == [2, 1]
    server.command("device", "revoke", member.id)
    hand_in(member, key, make_token(member.id, key, 1)).data
    assert [each["afterRevocation"] for each in server.command("approval", "list")["approvals"]] == [True]
    assert published(server, f"?device={member.id}") == {"keys": []}


def test_each_branch_of_a_device_has_a_mark_of_its_own(server):
    member, key = Member(server).join(), new_key()
    for run, counter in (("first", 9), ("copy", 1)):
        member.token = member.session(member.proof() | {"run": run}).data["deviceToken"]
        assert hand_in(member, key).data["counter"] == "0"
        mark = hand_in(member, key, make_token(member.id, key, counter)).data
        last = server.command("approval", "list")["approvals"][-1]
        assert (mark["counter"], mark["hash"]) == (str(counter), last["hash"])


@only_sqlite
def test_fields_that_may_be_sensitive_reach_no_other_system(server, receiver):
    till, reader, card = Till(server), FeedReader(server), {"card": "5399838312340000"}
    server.command("webhook", "add", "a", "--url", receiver.url)
    old = till.envelope(reference="old", fields=card)
    del old["screened"]
    till.pay(old).data
    sell(till, "new").data
    till.upload(till.receipt(screened=None)).data
    events = reader.news()
    assert json.loads(receiver.next_taken()[0]) == events[0]
    hidden, *shown = (event["data"] for event in events)
    assert hidden["envelope"]["fields"] == {"card": "[hidden]"} and not {"proof", "receipt"} & set(hidden)
    assert shown == server.payments()[1:] and all("receipt" in each for each in shown)
    assert card["card"] not in json.dumps(events)


@only_sqlite
def test_a_webhook_follows_the_proxy_in_the_environment(server, monkeypatch):
    with (
        socket.create_server(("127.0.0.1", 0)) as far,
        proxy_to(far.getsockname()[1], None) as (port, tunnels),
    ):
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "example.com")
        server.restart()
        server.command("webhook", "add", "a", "--url", f"https://localhost:{far.getsockname()[1]}/hook")
        sell(Till(server), "s1").data
        far.accept()[0].close()
        server.stop()
    assert tunnels


@only_postgresql
def test_a_cursor_misses_no_event_that_commits_late(server, tmp_path):
    tills, reader = [Till(server, f"user{number}") for number in range(4)], FeedReader(server)
    sell(tills[0], "late").data
    sql(server, "DELETE FROM events")
    with connect(server) as slow:
        slow.execute("INSERT INTO events (kind, subject) SELECT 'payment', id FROM payments")
        sell(tills[0], "early").data
        assert references(reader.news()) == ["early"]
        slow.commit()
    assert references(reader.news()) == ["late"]

    with Backend(tmp_path / "replica", database=server.database) as replica, ThreadPoolExecutor() as pool:
        second = FeedReader(replica, "second")
        for till in tills[2:]:
            till.user.backend = replica
        selling = [pool.submit(lambda t=t: [sell(t, f"s{n}").data for n in range(10)]) for t in tills]

        def follow(each):
            seen = []
            while not all(task.done() for task in selling):
                seen += each.news(limit=3)
            return [event["data"]["id"] for event in seen + each.news()]

        first, whole = pool.map(follow, [reader, second])
        paid = [each["transactionId"] for task in selling for each in task.result()]
        assert sorted(first) == sorted(paid) and whole[2:] == first


def test_a_cursor_from_after_a_restored_backup_is_refused(server, back_up):
    till, reader = Till(server), FeedReader(server)
    sell(till, "kept").data
    (kept,) = reader.news()
    backup, lost = back_up(server), till.receipt(reference="lost")
    till.upload(lost).data
    (before,) = reader.news()
    backup.restore()
    assert reader.ask().refusal == (410, "CURSOR_LOST")
    sell(till, "new").data
    till.upload(lost).data
    assert references(FeedReader(server, "other").news()) == ["kept", "new", "lost"]
    assert reader.ask().refusal == (410, "CURSOR_LOST")
    reader.cursor = kept["cursor"]
    new, again = reader.news()
    assert (new["data"]["reference"], again["id"]) == ("new", before["id"])


def test_a_receiver_that_was_down_misses_nothing(server, receiver, tmp_path):
    till, member, key = Till(server), Member(server).join(), new_key()
    sell(till, "before").data
    secret = server.command("webhook", "add", "accounting", "--url", receiver.url)["secret"]
    hook = Webhook(secret)
    sell(till, "first").data
    body, headers = receiver.next_taken()
    event = hook.verify(body, headers)
    assert (event["data"]["reference"], headers["webhook-id"]) == ("first", event["id"])
    with pytest.raises(WebhookVerificationError):
        hook.verify(body.replace(b"10.00", b"99.00"), headers)

    receiver.status = None
    for number in range(3):
        sell(till, f"s{number}").data
    hand_in(member, key, make_token(member.id, key, 1)).data
    receiver.requests.get()
    receiver.status = 503
    eventually(lambda: "503" in server.command("webhook", "list")["webhooks"][0].get("problem", ""))
    assert server.command("webhook", "list")["webhooks"][0]["waiting"] == 4
    server.stop(signal.SIGKILL)
    # In place of the wait after the failures, or for the claim of a server that was killed in its turn.
    sql(server, "UPDATE webhooks SET due = 0")
    receiver.status = 204
    with ExitStack() as stack:
        a, _ = (stack.enter_context(Backend(tmp_path / name, database=server.database)) for name in "ab")
        taken = [hook.verify(*receiver.next_taken()) for _ in range(4)]
        eventually(lambda: a.command("webhook", "list")["webhooks"][0]["waiting"] == 0)
        assert taken == FeedReader(a).news()[2:]
    assert all(status != 204 for status, *_ in receiver.requests.queue)
    assert secret not in str(server.command("admin", "log")) + server.log.read_text()


@only_sqlite
def test_a_webhook_is_moved_and_removed_and_its_url_is_checked(server, receiver):
    server.stop()
    for url in ("http://erp.invalid/", "ftp://localhost/", "https://a:b@erp.invalid/", "https://", "erp"):
        assert "must begin with https://" in server.failure("webhook", "add", "a", "--url", url)["message"]
    server.command("webhook", "add", "a", "--url", receiver.url + "&old")
    assert server.failure("webhook", "add", "A", "--url", receiver.url)["code"] == "already_exists"
    server.restart()
    receiver.status = 302
    sell(Till(server), "s1").data
    receiver.requests.get()
    receiver.status = 204
    assert server.command("webhook", "set", "a", "--url", receiver.url)["url"] == receiver.url
    assert b'"s1"' in receiver.next_taken()[0]
    server.command("webhook", "remove", "a")
    assert server.command("webhook", "list")["webhooks"] == []
