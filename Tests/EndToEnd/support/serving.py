"""A Unix socket that answers one message on each connection."""

import contextlib
import socket
import threading


class OneShotServer:
    """`answer` gets the message on the server's thread, and returns the reply, or None to hang up."""

    def __init__(self, path, answer):
        self._path, self._errors = str(path), []
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(self._path)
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
            try:
                with connection, contextlib.suppress(ConnectionError):
                    if (message := connection.recv(8192)) and (reply := answer(message)):
                        connection.sendall(reply)
            except Exception as error:
                self._errors.append(error)

    def drain(self):
        """Returns once all earlier messages are answered. Raises what `answer` has raised."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(self._path)
            connection.shutdown(socket.SHUT_WR)
            connection.recv(1)
        if self._errors:
            raise self._errors.pop()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()
