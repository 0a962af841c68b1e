"""What `secret put` keeps of the secret before it, and the items that are refused at once."""

RULES = "owner", "proof", "bind", "reuse", "rate_limit"


def put(agent, *flags, value="v"):
    info = agent.run("secret", "put", "s", *flags, stdin=value).ok
    return tuple(info.get(rule) for rule in RULES)


def test_an_operators_secret_never_lands_in_the_devices(till):
    put(till, "--owner", "device", "--proof", "none", value="the device's")
    assert put(till, value="ana's") == ("operator", "finger", "current-set", "0", None)
    till.run("lock").ok
    assert till.run("secret", "put", "s", stdin="v").code == "locked"
    assert till.run("secret", "get", "s").data == b"the device's"


def test_a_rule_that_is_left_out_is_kept_even_by_a_destroyed_secret(till):
    put(till, "--proof", "finger-and-pin", "--reuse", "5m")
    rules = put(till, "--rate-limit", "1/1h")
    assert rules == ("operator", "finger-and-pin", "current-set", "5m", "1/1h")
    till.unlock("tess")
    till.enroll("ana", "left-thumb", "ana's thumb").ok
    till.unlock("ana")
    error = till.run("secret", "get", "s").error
    assert (error["code"], error["action"], put(till)) == ("enrollment_changed", "none", rules)


def test_a_rate_limit_ends_with_its_item(agent):
    for _ in range(2):
        put(agent, "--owner", "device", "--proof", "none", "--rate-limit", "1/1h")
        assert [agent.run("secret", "get", "s").code for _ in range(2)] == [None, "rate_limited"]
        agent.run("secret", "delete", "s").ok


def test_an_item_that_nothing_could_open_is_refused(agent):
    """tess has no finger, and her first one would destroy it."""
    for command in (("secret", "put", "s"), ("key", "create", "k")):
        error = agent.run(*command).error
        assert (error["code"], "--proof finger-or-pin" in error["message"]) == ("not_enrolled", True)
        agent.run(*command, "--proof", "finger-or-pin").ok
