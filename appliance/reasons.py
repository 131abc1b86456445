"""Why the door did what it did: stable codes, each with a sentence that says what to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Self


class Reason(StrEnum):
    """The reason for a decision. The value is the code for programs; `sentence` is for the person."""

    sentence: str

    def __new__(cls, code: str, sentence: str = "") -> Self:
        reason = str.__new__(cls, code)
        reason._value_ = code
        reason.sentence = sentence
        return reason

    GRANTED = "granted", "Welcome."
    VERIFIED = "verified", "Thank you. It is you."

    # The scan shows no face that can be judged.
    BAD_SCAN = "bad_scan", "The scan is damaged. Try again, and call a technician if it keeps happening."
    NO_FACE = "no_face", "No face was seen. Stand in front of the scanner and look at it."
    FLAT_OBJECT = "flat_object", "That is a flat or bent sheet. Show the scanner your own face."
    TURNED = "turned", "Your head is turned too far. Face the scanner."
    COVERED = "covered", "Too much of your face is hidden. Move hair, hands or a mask out of the way."
    NOISY = "noisy", "The scan is too rough. Hold still, and step a little closer."
    WRONG_SIZE = "wrong_size", "That is not the size of a face. Have a technician check the scanner's unit."
    TWO_FACES = "two_faces", "Two faces are equally near. Step up one at a time."
    PASSING_BY = "passing_by", "Step up to the scanner and face it."

    # The face was judged.
    NOBODY_ENROLLED = "nobody_enrolled", "Nobody is enrolled yet. Ask the operator to enrol you."
    NO_MATCH = "no_match", "You were not recognised. Relax your face and try again, or ask the operator."
    AMBIGUOUS = "ambiguous", "You look like more than one enrolled person. Show your badge."

    # The badge or the PIN.
    BADGE_NEEDED = "badge_needed", "Show your badge, then face the scanner."
    PIN_NEEDED = "pin_needed", "Enter your PIN."
    WRONG_PIN = "wrong_pin", "That is not your PIN. Try again, or ask the operator."
    UNKNOWN_BADGE = "unknown_badge", "That badge is not known here. Ask the operator."
    NO_FACE_ENROLLED = "no_face_enrolled", "You have no face enrolled. Use your badge and PIN at the keypad."
    AWAITS_FACE = "awaits_face", "Your face is not enrolled yet. Ask the operator to enrol you."
    BACKED_OFF = "backed_off", "There were too many failed tries. Wait a little, then try again."

    # The person is known, but may not enter now.
    SUSPENDED = "suspended", "Your access is suspended. Ask the operator."
    NOT_YET_VALID = "not_yet_valid", "Your access has not begun yet. Ask the operator."
    EXPIRED = "expired", "Your access has ended. Ask the operator."
    NO_GROUP = "no_group", "You have no access to this door. Ask the operator."
    OUTSIDE_HOURS = "outside_hours", "You may not enter at this time. Come back within your hours."
    CLOCK_UNTRUSTED = "clock_untrusted", "The door is unsure of the time. Have the operator set its clock."
    LOCKDOWN = "lockdown", "The door is in lockdown. Ask the operator."
    TRIAL = "trial", "You were recognised, but the door is on trial. Use your usual way in."
    NO_BADGE = "no_badge", "You have no badge number that this door can use. Ask the operator."

    # Enrolment.
    POOR_SCAN = "poor_scan", "The scan is too poor to enrol. Scan the whole face, bare, calm and head-on."
    SCANS_DISAGREE = "scans_disagree", "The scans do not show the same face. Scan the person again."
    ALREADY_ENROLLED = "already_enrolled", "This face is enrolled already. For a twin, use --lookalike."
    CHANGED_FACE = "changed_face", "The new scans do not match the old. If it is them, use --changed-face."

    # The frame was not judged.
    LATE = "late", "The scan came too late. Try again, and call a technician if it keeps happening."
    REPEATED = "repeated", "The scanner sent the same scan twice. Try again with a new scan."
    SUPERSEDED = "superseded", "A newer scan is being looked at. Hold still."
    ATTEMPT_OVER = "attempt_over", "This attempt is over. Step back, then step up again."
    BEFORE_CLAIM = "before_claim", "A new scan is needed. Face the scanner."
    TIMED_OUT = "timed_out", "No scan came in time. Face the scanner and try again."
    CANCELLED = "cancelled", "That was cancelled. Begin again."
    ENROLLING = "enrolling", "Scans are being taken for an enrolment. Face the scanner, and relax."
    BUSY = "busy", "Too much is being asked of the door at once. Try again in a moment."

    # The installation is at fault.
    NOT_READY = "not_ready", "The door is starting or busy. Try again in a moment."
    WORKER_FAULT = "worker_fault", "Recognition failed. Try again, and call a technician if it fails again."
    STORE_FAULT = "store_fault", "The door cannot use its records. Call a technician."
    CONFIG_FAULT = "config_fault", "The door cannot use its settings. Call a technician."
    NETWORK_FAULT = "network_fault", "The door cannot hear its scanner. Call a technician."
    CAMERA_FAULT = "camera_fault", "A camera of this door does not work. Call a technician."
    SITE_FAULT = "site_fault", "The door cannot trust its records. Call a technician."
    RELAY_FAULT = "relay_fault", "The lock does not answer. Use the key, and call a technician."
    PANEL_FAULT = "panel_fault", "The access panel does not answer. Use the key, and call a technician."
    DAMAGED_RECORD = (
        "damaged_record",
        "A stored record is damaged. Have that person removed and enrolled anew.",
    )

    NOT_ERASED = (
        "not_erased",
        "It is done, but the face is still in the store's files. See `facelatch status`.",
    )

    # The request was wrong.
    BAD_MESSAGE = "bad_message", "The message breaks the protocol. Have the sender's program corrected."
    BAD_NAME = "bad_name", "That cannot be a name. Give up to 200 characters, with no control codes."
    BAD_BADGE = "bad_badge", "That cannot be a badge. Give 1 to 64 printable characters."
    BAD_PIN = "bad_pin", "That cannot be a PIN. Give 4 to 12 digits, and different ones for duress."
    BAD_TIME = "bad_time", "That time cannot be used. Write it like 2027-03-01 or 2027-03-01 17:30."
    BAD_OUTCOME = "bad_outcome", "That is no outcome. Give a kind of event, a reason or an alarm."
    BAD_CONFIG = "bad_config", "The config has an error, so the old one stays in force. Correct it."
    BAD_HOURS = "bad_hours", "Those are not hours. Write them like mon-fri 08:00-18:00, or always."
    NO_CONSENT = "no_consent", "Nobody is enrolled without consent. Say how it was given, with --consent."
    NAME_TAKEN = "name_taken", "That name is enrolled. Use enrol --add or --replace, or --namesake."
    BADGE_TAKEN = "badge_taken", "That badge belongs to someone else. Give another."
    UNKNOWN_PERSON = "unknown_person", "Nobody has that name. Look it up with `facelatch people`."
    SHARED_NAME = "shared_name", "Several people have that name. Say which, by a number such as '#12'."
    REMOVED_PERSON = "removed_person", "That person has been removed."
    STALE = "stale", "Someone else has changed this person meanwhile. Check them, and try again."
    UNKNOWN_GROUP = "unknown_group", "No group has that name. Look it up with `facelatch group list`."
    GROUP_IN_USE = "group_in_use", "That group has members. Move them to another first."
    INCOMPLETE = "incomplete", "That person would have no way in. Give them what is missing."
    BAD_LOGIN = "bad_login", "That cannot be done to the console's logins."
    BAD_PAIRING = "bad_pairing", "That cannot be done to the paired scanners."
    WRONG_PASSWORD = "wrong_password", "That name and password do not match."
    SIGNED_OUT = "signed_out", "That login has ended. Sign in again."
    NOT_ALLOWED = "not_allowed", "This login may not do that. Ask an admin."
    NO_SITE = "no_site", "This door is on its own. See `facelatch site --help`."
    NOT_MANAGER = "not_manager", "This door is not a manager. Do that at one that is."
    UNKNOWN_DOOR = "unknown_door", "No door has that name. Look it up with `facelatch site doors`."
    DOOR_AWAY = "door_away", "That door does not answer. Check its power and its network."
    BROKER_AWAY = "broker_away", "The broker is away, so access can only be taken away. Try again later."
    NO_RELAY = "no_relay", "This site has no relay. Set `relay.driver` if it should work a lock."
    TOO_MANY_SCANS = "too_many_scans", "That is too many scans for one person. Give fewer, or use --replace."


class Refusal(Exception):
    """The exception for something declined for a `reason`. `detail` gives the operator the particulars."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail
        self.others: tuple[Refusal, ...] = ()  # further things that are wrong with the same request

    def __str__(self) -> str:
        return f"{self.reason.sentence} ({self.detail})" if self.detail else self.reason.sentence


class Problems:
    """A collector of refusals, so that one answer can name all that is wrong with a request."""

    def __init__(self) -> None:
        self._found: list[Refusal] = []

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            if str(refusal) not in map(str, self._found):  # two checks can meet the same fault
                self._found.append(refusal)

    def raise_any(self) -> None:
        if self._found:
            first, *others = self._found
            first.others = tuple(others)
            raise first
