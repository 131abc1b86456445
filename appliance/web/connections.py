"""Keeps a silent client from holding up the console for others.

Cheroot does each TLS handshake on its one accepting thread, and gives each new connection a worker at once.
"""

import socket
import ssl
from typing import Any

from cheroot import server, wsgi
from cheroot.ssl.builtin import BuiltinSSLAdapter


class TlsAdapter(BuiltinSSLAdapter):
    """The TLS adapter that leaves the handshake to the connection's worker."""

    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, Any]]:
        wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return wrapped, {"wsgi.url_scheme": "https", "HTTPS": "on"}


class _Connection(server.HTTPConnection):
    """A connection that finishes its TLS handshake, if it has one, before it reads a request."""

    def communicate(self) -> bool:
        try:
            if isinstance(self.socket, ssl.SSLSocket):
                self.socket.do_handshake()
        except OSError:
            return False
        return bool(super().communicate())  # type: ignore[no-untyped-call]


class Server(wsgi.Server):
    """A server whose new connections wait, as idle ones do, until they have sent something."""

    ConnectionClass = _Connection

    def process_conn(self, conn: server.HTTPConnection) -> None:
        if conn.last_used is None:
            self.put_conn(conn)
        else:
            super().process_conn(conn)
