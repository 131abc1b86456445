"""`facelatch certificate`."""

import ipaddress
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID

from appliance.cli.output import json_option, show
from appliance.cli.site import config_path_option
from appliance.cli.text import text
from appliance.config.editing import change_config
from appliance.config.loading import load_config
from appliance.errors import failing_to
from appliance.keys.folder import Keys
from appliance.system.files import editing, write_whole

_DAYS = 820  # the longest that every browser accepts of a certificate that its user has installed


@click.command()
@click.argument("hosts", metavar="HOST...", type=text, nargs=-1, required=True)
@config_path_option
@json_option
def certificate(hosts: tuple[str, ...], path: Path, as_json: bool) -> None:
    """Turn TLS on, with a certificate for the names or addresses by which other computers know this board."""
    config = load_config(path)
    listen = config.web.tls_listen or "0.0.0.0:8443"
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"facelatch {hosts[0]}"[:64])])
    made = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(1))
        .not_valid_after(now + timedelta(_DAYS))
        .add_extension(x509.SubjectAlternativeName(map(_alternative_name, hosts)), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, SHA256())
    )
    certificate_path, key_path = Keys(config.store.keys).tls_files
    with failing_to("write the certificate"), editing(config.store.keys):
        write_whole(key_path, key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        write_whole(certificate_path, made.public_bytes(Encoding.PEM))
    change_config(path, {"web.tls_listen": listen})
    address, fingerprint = (
        f"https://{hosts[0]}:{listen.rpartition(':')[2]}/",
        made.fingerprint(SHA256()).hex(":"),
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


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        if not re.fullmatch(r"[A-Za-z0-9.-]+", host):
            raise click.BadParameter(f"{host} is neither a host's name nor an address.") from None
        return x509.DNSName(host)
