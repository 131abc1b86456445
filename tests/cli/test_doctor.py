import os
import zipfile

import pytest

from appliance.access.terms import Terms
from appliance.protocol.messages import LogNote, Noted
from appliance.protocol.operator import Operator
from tests.site import ADA, facelatch


def failures(site):
    result = site.run("doctor", "--json")
    failed = [record for record in result.records if record["state"] == "failed"]
    assert result.exit_code == bool(failed)
    assert all(record["fix"] for record in failed)
    return {record["check"] for record in failed}


def test_a_sound_site_passes(staffed):
    assert failures(staffed) == set()
    assert staffed.new_events() == []


def test_a_missing_config_is_a_check_and_still_gives_a_bundle(tmp_path):
    result = facelatch("doctor", "--config", tmp_path / "no.toml", "--json", "--bundle", tmp_path / "a.zip")
    assert (result.exit_code, [(r["check"], r["state"]) for r in result.records]) == (
        2,
        [("config", "failed")],
    )
    assert "checks.json" in zipfile.ZipFile(tmp_path / "a.zip").namelist()


def test_with_the_daemon_down_it_touches_neither_store_nor_relay(make_site):
    site = make_site()
    before = site.config.store.path.read_bytes()
    assert failures(site) == {"daemon"}
    assert site.config.store.path.read_bytes() == before
    site.expect_no_command()


def age_backup(config):
    config.store.backup_mark.touch()
    os.utime(config.store.backup_mark, (0, 0))


@pytest.mark.parametrize(
    ("harm", "found"),
    [
        (lambda config: (config.store.keys / "store.key").chmod(0o644), {"permissions"}),
        (lambda config: (config.store.keys / "store.key").unlink(), {"keys", "store"}),
        (lambda config: (config.store.keys / "backup.key").write_text("00" * 32), {"keys"}),
        (lambda config: config.store.path.write_bytes(b"junk" * 2000), {"store"}),
        (age_backup, {"backups"}),
    ],
)
def test_each_harm_is_named(make_site, harm, found):
    harm((site := make_site()).config)
    assert failures(site) == {"daemon", *found}


def test_a_missing_port_is_named(make_site):
    assert failures(make_site(**{"relay.port": "unplugged"})) == {"daemon", "relay"}


def test_an_alarm_output_needs_an_input(make_site):
    assert "inputs" in failures(make_site(alarm_channel=2))


def test_an_untrusted_clock_fails_only_if_something_depends_on_it(staffed, monkeypatch):
    monkeypatch.setattr("appliance.store.clock.Clock.has_source", lambda _: False)
    assert failures(staffed) == set()
    staffed.enrol("Cy", None, badge="3", pin="1234", valid_until="2999-01-01")
    assert failures(staffed) == {"clock"}


def test_a_pin_door_needs_pins(staffed):
    staffed.configure(mode="face_pin")
    assert failures(staffed) == {"mode"}


def test_a_badge_door_fails_while_nobody_can_show_one(staffed):
    staffed.configure(mode="badge_face")
    for _ in range(5):
        staffed.outcome(ADA)
    assert failures(staffed) == {"mode"}
    staffed.outcome(ADA, badge="007")
    assert failures(staffed) == set()


def test_the_bundle_is_private_and_holds_nobody(staffed, tmp_path):
    operator = Operator(staffed.config.sockets.operator, by="Olga Operator")
    operator.timetable({"Zelda's team": ("always",)})
    operator.enrol("Quentin", [], None, Terms(badge="BADGE-551", pin="73519024", groups=("Zelda's team",)))
    operator.ask(LogNote("login", "Ludmila: password set"), Noted)
    staffed.outcome(ADA)
    path = tmp_path / "support.zip"
    assert staffed.run("doctor", "--bundle", path).exit_code == 0

    with zipfile.ZipFile(path) as contents:
        text = "".join(contents.read(name).decode() for name in contents.namelist())
    keys = [key.read_text().strip() for key in staffed.config.store.keys.glob("*.key")]
    secrets = ["Olga", "Zelda", "Quentin", "Ludmila", "Ada", "BADGE-551", "73519024", "on paper", *keys]
    assert [secret for secret in secrets if secret in text] == []
    assert max(map(len, text.split())) < 200  # so there is no face, however it might be encoded
    assert '"granted"' in text
    assert path.stat().st_mode & 0o077 == 0
    assert staffed.run("doctor", "--bundle", path).exit_code == 2
