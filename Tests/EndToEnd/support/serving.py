"""A Unix socket that answers one message on each connection."""

import contextlib
import socket
import threading


class OneShotServer:
    """`answer` gets the message on the server's thread, and returns the reply, or None to hang up."""

    def __init__(self, path, answer):
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(path))
        self._listener.listen()
        self._thread = threading.Thread(target=self._serve, args=[answer], daemon=True)
        self._thread.start()

    def _serve(self, answer):
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                return
            # The agent may be killed at any moment.
            with connection, contextlib.suppress(ConnectionError):
                if (message := connection.recv(8192)) and (reply := answer(message)):
                    connection.sendall(reply)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()
