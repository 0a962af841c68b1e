"""The calls of the administrator's page, without a browser."""

import http.client
import json
from contextlib import closing
from urllib.parse import quote, urlencode

from support.backend_client import Answer, Authenticator

ADMIN_PASSWORD = "a long enough secret"


def add_administrator(backend, name="rita", *flags):
    backend.command("admin", "add", name, "--password-file", "-", *flags, stdin=ADMIN_PASSWORD)


def fetch(backend, method, path, body=None, headers=None):
    """A header that is None is left out. What is not JSON comes as bytes."""
    with closing(http.client.HTTPConnection("127.0.0.1", backend.port)) as connection:
        given = {name: value for name, value in (headers or {}).items() if value is not None}
        connection.request(method, "/admin" + path, body and json.dumps(body), given)
        reply = connection.getresponse()
        content = reply.read()
        is_json = reply.headers["Content-Type"] == "application/json"
        return Answer(
            f"{method} {path}", reply.status, reply.headers, json.loads(content) if is_json else content
        )


def try_sign_in(backend, name="rita", password=ADMIN_PASSWORD):
    body = {"name": name, "password": password}
    return fetch(backend, "POST", "/api/session", body, {"X-CSRF-Token": "none"})


def try_passkey(backend, assertion, name="rita"):
    body = {"name": name, "credential": assertion}
    return fetch(backend, "POST", "/api/session/passkey", body, {"X-CSRF-Token": "none"})


class Session:
    def __init__(self, backend, name="rita", password=ADMIN_PASSWORD, passkey=None):
        self.backend = backend
        self.answer = try_sign_in(backend, name, password)
        if passkey:
            challenge = self.answer.data["passkey"]["challenge"]
            self.answer = try_passkey(backend, passkey.assertion(None, challenge), name)
        self.headers = {"X-CSRF-Token": self.answer.data["csrfToken"]}
        self.headers["Cookie"] = self.answer.headers["Set-Cookie"].split(";")[0]

    def get(self, path, **query):
        return fetch(
            self.backend, "GET", f"/api/{path}?{urlencode(query, quote_via=quote)}", None, self.headers
        )

    def perform(self, command, headers=None, **values):
        path = "/api/" + command.replace(" ", "/")
        return fetch(self.backend, "POST", path, values, self.headers | (headers or {}))

    def add_passkey(self, name="laptop"):
        passkey = Authenticator()
        credential = passkey.registration(self.perform("passkey begin").data["challenge"])
        self.perform("passkey add", {"Origin": "https://localhost"}, name=name, credential=credential).data
        return passkey

    def pages(self, path, **query):
        pages = [self.get(path, **query).data]
        while "next" in pages[-1]:
            pages.append(self.get(path, **query, after=pages[-1]["next"]).data)
        return pages

    def all(self, path, member="id", **query):
        return [item.get(member) for page in self.pages(path, **query) for item in page["items"]]
