"""The agent's socket without a client library, for messages that no library would send."""

import json
import socket
import subprocess


def message(method, more=None, oneway=None, **parameters):
    call = {"method": f"org.thumblatch.agent.{method}", "parameters": parameters}
    return json.dumps(call | {"more": more, "oneway": oneway}).encode() + b"\0"


class Wire(socket.socket):
    def __init__(self, agent, user=None):
        """`user` is a Unix user's id followed by those of their groups. The agent sees whoever connected."""
        super().__init__(socket.AF_UNIX)
        path = str(agent.socket)
        if user is None:
            self.connect(path)
        else:
            identity = {"user": user[0], "group": user[0], "extra_groups": user[1:]}
            subprocess.run(["true"], preexec_fn=lambda: self.connect(path), check=True, **identity)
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
