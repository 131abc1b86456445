"""Serving the pages."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Thread

from flask import Blueprint

from appliance.config.fallback import usable_tables
from appliance.config.loading import config_from
from appliance.errors import failing_to
from appliance.keys.folder import Keys
from appliance.web.app import create_app
from appliance.web.connections import Server, TlsAdapter
from appliance.web.context import Site

_THREADS = 32
_MOST_HEADER_BYTES = 32_768
_TIDY_S = 60


@contextmanager
def serving(
    config_path: Path, port: int | None = None, extra: Blueprint | None = None
) -> Iterator[list[str]]:
    """Gives each address. A `port` of 0 is any that is free. Raises `SetupError`."""
    config = config_from(usable_tables(config_path)[0], config_path)
    site = Site(config_path, config)
    app = create_app(site, local=True)
    if extra:
        app.register_blueprint(extra)
    servers = {"http": Server(("127.0.0.1", config.web.port if port is None else port), app, _THREADS)}
    if config.web.tls_listen:
        host, _, tls_port = config.web.tls_listen.rpartition(":")
        servers["https"] = Server((host, int(tls_port)), create_app(site, local=False), _THREADS)
        with failing_to("load the certificate. `facelatch certificate` makes one"):
            servers["https"].ssl_adapter = TlsAdapter(*map(str, Keys(config.store.keys).tls_files))
    with ExitStack() as running:
        for server in servers.values():
            server.max_request_header_size = _MOST_HEADER_BYTES
            with failing_to(f"listen at port {server.bind_addr[1]}"):
                server.prepare()
            running.callback(server.stop)
            Thread(target=server.serve, daemon=True).start()
        Thread(target=_tidy, args=[site], daemon=True).start()
        yield [f"{scheme}://{each.bind_addr[0]}:{each.bind_addr[1]}" for scheme, each in servers.items()]


def _tidy(site: Site) -> None:
    while True:
        time.sleep(_TIDY_S)
        site.sessions.forget_old()
