"""`facelatch login`: who may use the console."""

import sys

import click

from appliance.cli.credentials import change_credentials
from appliance.cli.output import json_option, show
from appliance.cli.refusals import exit_if_refused
from appliance.cli.site import config_option
from appliance.cli.text import text
from appliance.config.schema import Config
from appliance.daemon.operator.credentials import Credentials
from appliance.protocol.messages import RemoveLogin, SetLogin


@click.group()
def login() -> None:
    """Named logins for the console. There is none until you make one."""


@login.command("set")
@click.argument("name", type=text)
@config_option
@json_option
def set_login(name: str, config: Config, as_json: bool) -> None:
    """Make a login, or reset its password. That is asked for, or read as one line from a pipe."""
    if sys.stdin.isatty():
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    with exit_if_refused(as_json=as_json):
        name = change_credentials(config, SetLogin(name, text(password)))
    show({"name": name}, f"The login {name} has a new password.", as_json=as_json)


@login.command("remove")
@click.argument("name", type=text)
@config_option
@json_option
def remove_login(name: str, config: Config, as_json: bool) -> None:
    """Remove a login, and sign it out."""
    with exit_if_refused(as_json=as_json):
        name = change_credentials(config, RemoveLogin(name))
    show({"name": name}, f"The login {name} is removed.", as_json=as_json)


@login.command("list")
@config_option
@json_option
def list_logins(config: Config, as_json: bool) -> None:
    """Show the logins."""
    with exit_if_refused(as_json=as_json):
        for name in Credentials(config.store).login_names().names:
            show({"name": name}, name, as_json=as_json)
