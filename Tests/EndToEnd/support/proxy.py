"""An HTTP proxy on loopback that tunnels to one port and no other."""

import contextlib
import select
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextlib.contextmanager
def proxy_to(port, credentials, tls=None):
    """Yields its own port, and the list of the tunnels that it has made."""
    tunnels = []

    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            if self.headers["Proxy-Authorization"] != credentials or self.path != f"localhost:{port}":
                return self.send_error(407)
            tunnels.append(self.path)
            with socket.create_connection(("127.0.0.1", port)) as far, contextlib.suppress(OSError):
                self.send_response(200)
                self.end_headers()
                other = {far: self.connection, self.connection: far}
                while chunk := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[ready].sendall(chunk)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.server_port, tunnels
        server.shutdown()
