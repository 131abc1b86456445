"""The manual names every command, option, config key, message and reason."""

import re
from pathlib import Path

import click
import pytest

from appliance.access.records import Alarm, Cause, DoorMode, Event, EventFilter, EventKind, Person
from appliance.access.terms import Terms
from appliance.cli import main
from appliance.config.editing import default_text
from appliance.config.schema import KEYS
from appliance.explanations import EXPLANATIONS
from appliance.protocol.messages import DoorStatus, Health, Reply, Request
from appliance.reasons import Reason

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*/*.md"))


def page(name):
    (path,) = ROOT.glob(f"docs/*/{name}.md")
    return path.read_text()


def section(title):
    return dict(re.findall(r"(?ms)^## `?(.+?)`?\n(.*?)(?=^## |\Z)", page("commands")))[title]


def unnamed(names, text):
    return [name for name in names if f"`{name}`" not in text]


def commands(group, above=()):
    """Each command that runs, by the words that call it."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command, words = group.get_command(context, name), (*above, name)
        if isinstance(command, click.Group):
            yield from commands(command, words)
        else:
            yield " ".join(words), command


def descendants(kind):
    for child in kind.__subclasses__():
        yield child
        yield from descendants(child)


COMMANDS = dict(commands(main))
MESSAGES = [kind for base in (Request, Reply) for kind in descendants(base) if kind.__struct_config__.tag]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_and_its_options(name):
    text = section(name.split()[0])
    assert " " not in name or re.search(rf"`(facelatch )?{name}[ `]", text)
    if "(#terms-of-entry)" in text:
        text += section("Terms of entry")
    documented = set(re.findall(r"--[a-z0-9-]+", text + section("Common to all")))
    options = [param for param in COMMANDS[name].params if isinstance(param, click.Option)]
    assert {flag for option in options for flag in option.opts + option.secondary_opts} - documented == set()


def test_what_the_commands_print():
    assert unnamed([*EventKind, *Event.__struct_fields__], section("log")) == []
    assert unnamed(Person.__struct_fields__, section("people")) == []
    assert unnamed(Health.__struct_fields__, section("status")) == []
    assert unnamed([*DoorStatus.__struct_fields__, *DoorMode, *Cause], section("door")) == []
    assert unnamed(Alarm, page("door")) == []


def test_each_config_key():
    assert sorted(re.findall(r"(?m)^\| `(\w+\.\w+)`", page("config"))) == sorted(KEYS)


def test_the_default_file_has_each_key_if_only_in_a_comment():
    tables = re.findall(r"(?ms)^\[(\w+)\]\n(.*?)(?=^\[|\Z)", default_text())
    keys = [f"{name}.{key}" for name, text in tables for key in re.findall(r"(?m)^(?:# )?(\w+) = ", text)]
    assert sorted(keys) == sorted(KEYS)


@pytest.mark.parametrize("message", MESSAGES, ids=lambda message: message.__name__)
def test_each_message_and_its_fields(message):
    assert unnamed([message.__struct_config__.tag, *message.__struct_fields__], page("protocol")) == []


def test_the_objects_within_requests():
    assert unnamed(Terms.__struct_fields__ + EventFilter.__struct_fields__, page("protocol")) == []


def test_each_reason_with_its_sentence_and_its_explanation():
    documented = re.findall(r"(?m)^\| `(\w+)` \| ([^|]+) \| ([^|]+) \|$", page("reasons"))
    expected = [(reason.value, reason.sentence, EXPLANATIONS[reason].for_manual()) for reason in Reason]
    assert sorted(documented) == sorted(expected)


@pytest.mark.parametrize("reason", Reason)
def test_the_console_explains_each_reason_without_markdown_or_options(reason):
    text = EXPLANATIONS[reason].for_console("Ada", has_person=True)
    assert text
    assert not re.search(r"[`{}\[\]]|--", text)


@pytest.mark.parametrize("path", [*sorted(ROOT.glob("*.md")), *PAGES], ids=lambda path: path.name)
def test_each_link_leads_somewhere(path):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", path.read_text()):
        target = path.parent / file if file else path
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
