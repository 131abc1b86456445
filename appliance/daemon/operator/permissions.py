"""The right that each order needs, when it comes from a console's login."""

from appliance.access.records import DoorMode
from appliance.access.roles import Right, Role
from appliance.protocol import messages as m
from appliance.reasons import Reason, Refusal

LONGEST_HOLD_S = 24 * 3600


def require_right(role: Role, order: m.Order) -> None:
    """Raises `Refusal`."""
    if not role.may(_right_for(order)):
        raise Refusal(Reason.NOT_ALLOWED, f"its role is {role}")
    match order:
        case m.SetMode(mode=DoorMode.HOLD_OPEN, for_s=for_s) if for_s is None or for_s > LONGEST_HOLD_S:
            raise Refusal(Reason.NOT_ALLOWED, "a hold from the console must end within a day")


def _right_for(order: m.Order) -> Right:
    """An order that is not named here is for admins alone."""
    match order:
        case m.ReadLog() if order.filter.search is not None:  # it would tell whose a badge is
            return Right.SEE_PEOPLE
        case (
            m.Status() | m.ListCameras() | m.ReadAlerts() | m.ReadLog() | m.ReadRollCall() | m.ReadTimetable()
        ):
            return Right.WATCH
        case m.SignIn() | m.CheckLogin() | m.SignOut() | m.ListDoors() | m.ReadMetrics():
            return Right.WATCH
        case m.ListPeople() | m.FindPeople() | m.CheckAccess() | m.FindFormer():
            return Right.SEE_PEOPLE
        case m.Export(only_entries=False):
            return Right.ADMINISTER
        case m.AboutPerson(roster_id=None) | m.CaptureScans() | m.AppraiseScan() | m.WorkOutUnit():
            return Right.CHANGE_PEOPLE
        case m.Unlock() | m.ListUnknownBadges():
            return Right.UNLOCK
        case m.SetMode(mode=DoorMode.LOCKDOWN):
            return Right.LOCK_DOWN
        case m.SetMode() | m.Acknowledge():
            return Right.RUN_DOOR
    return Right.ADMINISTER
