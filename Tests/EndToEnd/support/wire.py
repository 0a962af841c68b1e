"""The agent's socket without a client library, for messages that no library would send."""

import json
import socket


def message(method, more=None, oneway=None, **parameters):
    call = {"method": f"org.thumblatch.agent.{method}", "parameters": parameters}
    return json.dumps(call | {"more": more, "oneway": oneway}).encode() + b"\0"


class Wire(socket.socket):
    def __init__(self, agent):
        super().__init__(socket.AF_UNIX)
        self.connect(str(agent.socket))
        self.unread = b""

    def reply(self):
        """None once the agent has closed the connection."""
        while b"\0" not in self.unread:
            chunk = self.recv(1 << 16)
            if not chunk:
                return None
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        return json.loads(text)

    def call(self, method, **parameters):
        self.sendall(message(method, **parameters))
        return self.reply()
