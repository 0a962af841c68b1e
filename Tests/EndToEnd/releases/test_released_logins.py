"""The `oidc` and `supabase` logins that a release stored go on without a new sign-in."""

from support.accounts import ANA, token
from support.peer_oidc import RESOURCE
from support.peer_supabase import API_KEY
from support.providers import browser
from support.recorders.logins import Servers
from support.samples import of_each_release

pytest_plugins = ["support.samples"]


@of_each_release("logins")
def test_each_login_is_refreshed_and_its_token_is_accepted(sample):
    with Servers(sample) as servers:
        servers.recall(sample.facts["servers"])
        bearer, bound, supabase = *servers.providers.values(), servers.supabase
        bearer.clock = bound.clock = round(sample.shift)
        agent = sample.device(**servers.settings).start()
        agent.unlock("ana")
        supabase.wait_until(lambda: supabase.setups)
        assert supabase.setups[ANA]["enabled"] is False

        def authorized(backend):
            return {"Authorization": f"Bearer {token(agent, '--backend', backend, '--refresh')}"}

        proof = agent.run("dpop", "--backend", "bound", "--method", "PUT", "--url", bound.url + RESOURCE).ok
        proved = {"Authorization": proof["authorization"], "DPoP": proof["dpop"]}
        replies = [
            browser().put(bound.url + RESOURCE, headers=proved),
            browser().put(bearer.url + RESOURCE, headers=authorized("bearer")),
            browser().get(
                supabase.url + "/auth/v1/user", headers=authorized("supabase") | {"apikey": API_KEY}
            ),
        ]
        assert [reply.json().get("email") for reply in replies] == [ANA] * 3
        # 0.2.0 kept none.
        assert agent.run("token", "--backend", "bearer").ok.get("claims") == sample.facts.get("claims")
        agent.run("logout", "--backend", "bound").ok
        bound.wait_until(lambda: not any(login.alive for login in bound.refresh_tokens.values()))
