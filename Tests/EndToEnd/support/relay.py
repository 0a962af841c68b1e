"""Stands in front of a thumblatch-backend, so that its requests and replies can meet faults."""

import http.client

from support.peer import BasePeer


class Relay(BasePeer):
    base_path = "/api/v1"

    def __init__(self, backend, **options):
        self.backend = backend
        self.answered = []
        super().__init__(**options)

    def _process(self, request):
        connection = http.client.HTTPConnection("127.0.0.1", self.backend.port)
        try:
            connection.request(
                request.method, self.base_path + request.path, request.body, dict(request.headers)
            )
            reply = connection.getresponse()
            self.answered.append(request.path)
            return reply.status, reply.read()
        except (OSError, http.client.HTTPException):
            return 502, b"Bad gateway"
        finally:
            connection.close()

    def _failure(self, status, message):
        return message.encode()
