"""A login is the operator's, and the backend's `users` says which Unix users may use it."""

from support.accounts import PASSWORD, login, payment, token

pytest_plugins = ["support.accounts"]


def test_every_caller_shares_a_login_until_users_names_some(shop, peer, app_user, admin_user):
    assert token(shop, user=app_user) == token(shop, user=admin_user) == token(shop)
    shop.restart(backend={"users": app_user[0]}).unlock("ana")
    before = len(peer.requests)
    for user in [admin_user, None]:
        for command in (login(), ["token"], ["register"], ["logout"], payment()):
            assert shop.run(*command, stdin=PASSWORD, user=user).code == "not_permitted"
    assert len(peer.requests) == before
    assert shop.run(*payment(), fingers=["ana"], user=app_user).ok["outcome"] == "approved"
