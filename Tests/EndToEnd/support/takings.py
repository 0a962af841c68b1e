"""Ledgers for the tests of lists, totals and exports."""

from support.backend_client import sql
from support.backend_fleet import Member, join_code
from support.receipts import Till


def joined_till(backend, site, user, currency):
    backend.command("site", "add", site)
    till, member = Till(backend, user), Member(backend)
    sql(backend, f"UPDATE accounts SET currency = '{currency}' WHERE name = '{user}'")
    member.id, member.key = till.id, till.terminal.key
    member.join(join_code(backend, "--site", site))
    return till


def sell_on_days(backend):
    """Offline sales around the night of 29 March 2026, when Berlin's clocks go forward. They arrive today."""
    north, south = joined_till(backend, "north", "ana", "NGN"), joined_till(backend, "south", "bo", "EUR")
    back = {"action": "refund", "fields": {"refundOf": "eve"}}
    for till, reference, time, amount, more in [
        (north, "summer", "29T22:00:00", "40.00", {}),
        (south, "euros", "29T21:59:59", "7.50", {"currency": "EUR"}),
        (north, "eve", "28T22:59:59", "10.00", {}),
        (north, "midnight", "28T23:00:00", "20.00", {}),
        (north, "back", "29T08:00:00", "4.00", back),
        (north, "too much", "29T09:00:00", "5000.00", {}),
    ]:
        till.upload(till.receipt(reference=reference, time=f"2026-03-{time}Z", amount=amount, **more)).data
    return north, south


def multiply(backend, count):
    """Adds copies of the first payment under other ids."""
    same = "account, status, amount, balance_after, members, credential, client_data, authenticator_data"
    same += ", signature, created, family, device, action, reference, sold"
    sql(
        backend,
        f"""WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
        INSERT INTO payments (id, key, {same})
        SELECT 'copy' || n, 'copy' || n, {same} FROM numbers, payments WHERE sequence = 1""",
    )
