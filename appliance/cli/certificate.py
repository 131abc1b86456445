"""`facelatch certificate`."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import click
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256

from appliance.cli.output import json_option, show
from appliance.cli.site import config_path_option
from appliance.cli.text import text
from appliance.config.editing import change_config
from appliance.config.loading import load_config
from appliance.errors import failing_to
from appliance.keys.certificates import self_signed
from appliance.keys.folder import Keys
from appliance.system.files import editing, write_whole

_DAYS = 820  # the longest that every browser accepts of a certificate that its user has installed


@click.command()
@click.argument("hosts", metavar="HOST...", type=text, nargs=-1, required=True)
@config_path_option
@json_option
def certificate(hosts: tuple[str, ...], path: Path, as_json: bool) -> None:
    """Turn TLS on, with a certificate for the names or addresses by which other computers know this one."""
    config = load_config(path)
    listen = config.web.tls_listen or "0.0.0.0:8443"
    now = datetime.now(UTC)
    made, key = self_signed(hosts, now - timedelta(1), now + timedelta(_DAYS))
    certificate_path, key_path = Keys(config.store.keys).tls_files
    with failing_to("write the certificate"), editing(config.store.keys):
        write_whole(key_path, key)
        write_whole(certificate_path, made)
    change_config(path, {"web.tls_listen": listen})
    address, fingerprint = (
        f"https://{hosts[0]}:{listen.rpartition(':')[2]}/",
        x509.load_pem_x509_certificate(made).fingerprint(SHA256()).hex(":"),
    )
    line = (
        f"Restart `facelatch web`, and open {address}\n"
        f"Install {certificate_path} on that computer as trusted, "
        f"or check that its browser shows this SHA-256 fingerprint:\n{fingerprint}"
    )
    show(
        {"address": address, "certificate": str(certificate_path), "fingerprint": fingerprint},
        line,
        as_json=as_json,
    )
