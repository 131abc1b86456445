"""What the daemon tells an operator: alerts, unknown badges, who can get in, and the log's searches."""

from appliance.access.records import EventFilter
from appliance.protocol.messages import Access, CheckAccess
from tests.site import has_trace


def test_an_alert_outlasts_a_restart_until_it_is_acknowledged_and_a_later_one_stays(site):
    site.enrol("Di", None, badge="4", pin="1234", duress_pin="4321")
    site.kiosk.enter("4", "4321")
    site.stop()
    site.start_with_worker_stopped()
    (seen,) = site.operator.alerts()
    site.kiosk.enter("4", "4321")
    assert [(each.kind, each.person, each.count) for each in site.operator.alerts()] == [("duress", "Di", 2)]
    assert [each.count for each in site.operator.acknowledge(seen.event_id)] == [1]
    assert "duress  Di" in site.run("alarms", "--acknowledge").stdout
    assert site.operator.alerts() == []
    assert site.operator.count_events(EventFilter(outcomes=("acknowledged",))) == 2


def test_an_unknown_badge_is_shown_and_never_stored(make_site):
    site = make_site().start_with_worker_stopped()
    site.kiosk.enter(badge := "04A3-misread-badge")
    assert site.run("door", "badges", "--json").records == [{"badge": badge}]
    assert not has_trace(site.config_path.parent, badge.encode())


def test_the_daemon_says_what_would_stop_someone_and_when_they_last_came(site):
    def obstacle():
        return site.operator.ask(CheckAccess(1), Access)

    site.operator.set_clock("2227-12-26 02:00")  # a Wednesday
    site.operator.timetable({"nights": ("mon-fri 22:00-06:00",)}, {"2227-12-25": True})
    assert site.enrol("Di", None, badge="4", pin="1234", groups=("nights",)).person.last_entry is None
    assert site.kiosk.enter("4", "1234").reason == obstacle().reason == "outside_hours"
    for words in ("Wed 02:00", "nights may enter mon-fri 22:00-06:00", "holiday of Tue 2227-12-25"):
        assert words in next(site.operator.newest()).detail
    assert site.operator.people("Di")[0].last_entry is None
    site.operator.timetable(holidays={"2227-12-25": False})
    assert site.kiosk.enter("4", "1234").reason == obstacle().reason == "granted"
    assert site.operator.people("Di")[0].last_entry.year == 2227
    for command, reason in (("door lockdown", "lockdown"), ("change Di --clear pin", "incomplete")):
        site.run(*command.split())
        assert obstacle().reason == reason


def test_the_log_takes_yesterday_and_the_number_of_someone_who_was_removed(make_site):
    site = make_site().start_with_worker_stopped()
    site.operator.set_clock("2227-03-01 15:00")
    site.enrol("Di", None, badge="4", pin="1234")
    site.operator.set_clock("2227-03-02 09:00")
    site.operator.remove("Di")

    def found(*options):
        return [each["event"] for each in site.run("log", "--json", *options).records]

    assert found("--person", "#1", "--since", "yesterday") == ["enrolled", "removed"]
    assert found("--person", "1", "--since", "Yesterday 16:00") == ["removed"]
    assert found("--person", "person 1", "--until", "yesterday") == ["enrolled"]
    assert site.run("log", "--person", "2").exit_code == 2
