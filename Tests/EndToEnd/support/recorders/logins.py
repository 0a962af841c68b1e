"""Logins of the `oidc` and `supabase` dialects, with ID tokens' claims and a DPoP key."""

import contextlib
from dataclasses import asdict

from support.accounts import ANA, PASSWORD, sign_in
from support.agent import PINS
from support.peer_oidc import Login, Provider
from support.peer_supabase import SETUP, Session, Supabase
from support.sign_ins import by_web_view


class Servers(contextlib.ExitStack):
    """One for each backend of the sample, at the sample's own addresses."""

    def __init__(self, sample):
        super().__init__()
        self.providers = {
            "bearer": self.enter_context(Provider(address=sample.address(1))),
            "bound": self.enter_context(Provider(address=sample.address(2), dpop=True)),
        }
        self.supabase = self.enter_context(Supabase(address=sample.address(3)))
        self.supabase.add_account(ANA, PASSWORD)
        self.settings = {
            f"backend {name}": {"dialect": dialect, "url": server.url} | server.settings
            for dialect, servers in {"oidc": self.providers, "supabase": {"supabase": self.supabase}}.items()
            for name, server in servers.items()
        }
        self.settings["backend bound"]["dpop"] = "required"

    def memory(self):
        """What they must still know for the logins to go on."""
        return {
            "oidc": {
                name: {token: asdict(login) for token, login in provider.refresh_tokens.items()}
                for name, provider in self.providers.items()
            },
            "supabase": {"ids": self.supabase.ids, "sessions": [*map(asdict, self.supabase.sessions)]},
        }

    def recall(self, memory):
        for name, logins in memory["oidc"].items():
            self.providers[name].refresh_tokens = {token: Login(**login) for token, login in logins.items()}
        self.supabase.ids = memory["supabase"]["ids"]
        self.supabase.sessions = [Session(**session) for session in memory["supabase"]["sessions"]]


def record(sample, make_agent):
    with Servers(sample) as servers:
        agent = make_agent(**servers.settings).set_up()
        agent.hire("ana")
        agent.run("unlock", "ana", fingers="ana").ok
        for name, provider in servers.providers.items():
            by_web_view(agent, provider, "--backend", name).finish("ana").ok
        sample.facts["claims"] = agent.run("token", "--backend", "bearer").ok["claims"]
        sign_in(agent, ANA, "--backend", "supabase").ok
        servers.supabase.wait_until(lambda: servers.supabase.setups)
        # The vault must remember that the server has not heard of this.
        report = servers.supabase.fail(SETUP, hold=True, drop=True)
        agent.run("finger-unlock", "off", "ana", pin=PINS["ana"]).ok
        report.reached.wait()
        sample.keep_device(agent)
        sample.facts["servers"] = servers.memory()
