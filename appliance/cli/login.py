"""`facelatch login`: who may use the console."""

import sys

import click

from appliance.access.roles import Role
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


_ROLES = click.Choice([role.value for role in Role], case_sensitive=False)


@login.command("set")
@click.argument("name", type=text)
@click.option("--role", type=_ROLES, help="What it may do. Default: as before, and admin for a new login.")
@config_option
@json_option
def set_login(name: str, role: str | None, config: Config, as_json: bool) -> None:
    """Make a login, or reset its password. That is asked for, or read as one line from a pipe."""
    if sys.stdin.isatty():
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    _set(SetLogin(name, text(password), Role(role) if role else None), config, as_json)


@login.command("role")
@click.argument("name", type=text)
@click.argument("role", type=_ROLES)
@config_option
@json_option
def set_role(name: str, role: str, config: Config, as_json: bool) -> None:
    """Change what a login may do. Its password stays."""
    _set(SetLogin(name, role=Role(role)), config, as_json)


def _set(order: SetLogin, config: Config, as_json: bool) -> None:
    with exit_if_refused(as_json=as_json):
        name = change_credentials(config, order)
        role = Credentials(config.store).list_logins().roles[name]
    password = ", and a new password" if order.password else ""
    show({"name": name, "role": role}, f"The login {name} has the role {role}{password}.", as_json=as_json)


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
        for name, role in Credentials(config.store).list_logins().roles.items():
            show({"name": name, "role": role}, f"{name}  {role}", as_json=as_json)
