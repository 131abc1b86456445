"""The operator's text for each `Reason`: what happened, and what to check.

The console shows it under "Why?", and it is the last column of `docs/reference/reasons.md`.
"""

from dataclasses import dataclass

from appliance.reasons import Reason, Refusal


@dataclass(frozen=True)
class Explanation:
    """One reason's text. In `summary`, `{who}` is the person, and `{face}` what they were compared with."""

    summary: str  # what happened, and what can be done without a shell. It has no links
    technical: str = ""  # commands, settings and links, in Markdown. The console leaves it out

    def for_console(self, name: str | None, *, has_person: bool) -> str:
        """The summary as plain text. Someone who has been removed is a person with no `name`."""
        who = name or "this person"
        face = f"that of {who}" if has_person else "anyone enrolled"
        return self.summary.replace("`", "").format(who=who, face=face)

    def for_manual(self) -> str:
        """The whole text, in Markdown."""
        summary = self.summary.format(who="the person", face="the person claimed, or else anyone enrolled")
        return f"{summary} {self.technical}".rstrip()


def explained(refusal: Refusal, *, briefly: bool = False) -> str:
    """A refusal for an operator who may have no shell. `briefly` leaves out what to check at the door."""
    summary = EXPLANATIONS[refusal.reason].for_console(None, has_person=True)
    summary = f"{summary.partition('. ')[0].rstrip('.')}." if briefly else summary
    return f"{summary} ({refusal.detail})" if refusal.detail else summary


_SCANNER = "If it keeps happening, have a technician check the scanner."
_DOCTOR = "Have a technician run `facelatch doctor` on the door's computer."

EXPLANATIONS = {
    Reason.GRANTED: Explanation(
        "The door let {who} in.",
        "If it stayed shut, look for a `simulated` warning in `status`, then run `door test`.",
    ),
    Reason.VERIFIED: Explanation("A kiosk verified {who}. That never unlocks."),
    # The scan shows no face that can be judged.
    Reason.BAD_SCAN: Explanation(
        "The scan was damaged. " + _SCANNER,
        "`detail` names the defect. Check the sender's [arrays](../integrate/protocol.md#messages) against "
        "the [limits](scans.md#limits-and-errors).",
    ),
    Reason.NO_FACE: Explanation(
        "The scan showed no face. They may have stood too far away, or to one side.",
        "Check the scanner's aim, range and window. If every scan gets it, check that the sender gives "
        "little-endian float32 and the right unit.",
    ),
    Reason.FLAT_OBJECT: Explanation(
        "The scan showed a flat or bent sheet, and not a face. Someone may have held up a photograph, or the "
        "scanner may see only a wall or a poster."
    ),
    Reason.TURNED: Explanation(
        "Their head was turned too far from the scanner. Check that it stands where people look as they "
        "come up."
    ),
    Reason.COVERED: Explanation(
        "Too much of the face was hidden, by hair, a hand, a scarf or a mask. Check that the scanner's view "
        "does not cut off tall or short people."
    ),
    Reason.NOISY: Explanation(
        "The scan was too rough to judge. They may have moved, or stood too far back. " + _SCANNER,
        "`detail` gives the noise and its limit. Check the distance, sunlight, the window and the scanner's "
        "calibration. If it names coarse steps, turn on the camera's sub-pixel matching.",
    ),
    Reason.WRONG_SIZE: Explanation(
        "What the scan showed was too large or too small to be a face. " + _SCANNER,
        "Check the `unit` that it declares, or `--units`; then its calibration. `detail` gives the size in "
        "the unit that the scan was read in, if it could be measured.",
    ),
    Reason.TWO_FACES: Explanation(
        "Two people stood equally near, so the door could not tell who was asking. Check whether a queue is "
        "in view.",
        "Narrow the [zone](../install/commissioning.md#the-zone).",
    ),
    Reason.PASSING_BY: Explanation(
        "The face was outside the scanner's zone.",
        "If it happens to people who do step up, `status` names the limit of the "
        "[zone](../install/commissioning.md#the-zone) that they break. Check `scanner.position_mm` too.",
    ),
    # The face was judged.
    Reason.NOBODY_ENROLLED: Explanation(
        "Nobody had a face enrolled yet.",
        "Check that `people` lists someone with a face, and that this is the right config.",
    ),
    Reason.NO_MATCH: Explanation(
        "The face was clear, but did not match {face}. It was someone else, a strong expression or a changed "
        "appearance. Check that any badge was their own. If someone is often refused, scan them again.",
        "`people NAME` shows their scans, and `enrol --add` adds one from this scanner.",
    ),
    Reason.AMBIGUOUS: Explanation(
        "The face fitted more than one person, so none was let in. Give them badges. If one person is "
        "enrolled twice, remove one.",
        "Set `change --needs-badge` for each.",
    ),
    # The badge or the PIN.
    Reason.BADGE_NEEDED: Explanation(
        "No badge was shown, and this door or this person needs one.",
        'Check `door.mode`, and whether `people NAME` says "needs badge" or "no face". If they showed one, '
        "check the reader's program.",
    ),
    Reason.PIN_NEEDED: Explanation(
        "No PIN was entered, and this door or this person needs one.",
        "Check `door.mode`, and whether they have no face. The keypad's program must send the badge again "
        "with the PIN.",
    ),
    Reason.WRONG_PIN: Explanation(
        "The PIN entered for {who} was wrong. You can set a new one on their page.",
        "`change --pin` also sets one. `detail` says if they have no PIN.",
    ),
    Reason.UNKNOWN_BADGE: Explanation(
        "The badge that was shown belongs to nobody here.",
        "Compare the reader's text with `people`. Leading zeros and case count.",
    ),
    Reason.NO_FACE_ENROLLED: Explanation(
        "No face is enrolled for {who}, who must use their badge and PIN.",
        "Their badge came with a scan. It must come through "
        "[`enter`](../integrate/kiosks.md#badges-and-pins-at-the-door), "
        "with the PIN.",
    ),
    Reason.AWAITS_FACE: Explanation(
        "The roster added {who}, whose face is not enrolled yet. Take their scans on their page.",
        "The command is `enrol --add --live`. If they decline, `withdraw` lets them use a badge and a PIN.",
    ),
    Reason.BACKED_OFF: Explanation(
        "There were several failed tries as {who}, who was made to wait a while.",
        "`detail` gives the [wait](../run/access.md#back-off). See in `log --person` whether someone else is "
        "trying their badge.",
    ),
    # The person is known, but may not enter now.
    Reason.SUSPENDED: Explanation(
        "The door knew {who}, who is suspended. You can end that on their page.",
        "`change --resume` also ends it. `log --person NAME --outcome changed` shows who did it.",
    ),
    Reason.NOT_YET_VALID: Explanation(
        "The door knew {who}, whose access had not begun. The dates are on their page.",
        "Compare `people NAME` with the time in `status`.",
    ),
    Reason.EXPIRED: Explanation(
        "The door knew {who}, whose access had ended. You can extend it on their page. If their face has "
        "been erased, scan them again.",
        "The commands are `change --until` and `enrol --add`.",
    ),
    Reason.NO_GROUP: Explanation(
        "The door knew {who}, who is in no group that opens it. Add them to one on their page.",
        "The command is `change --group`.",
    ),
    Reason.OUTSIDE_HOURS: Explanation(
        "The door knew {who}, but none of their groups may enter at that time.",
        "`detail` gives their hours, and any holiday in the way. Check the time and zone in `status`.",
    ),
    Reason.CLOCK_UNTRUSTED: Explanation(
        "Access for {who} depends on the time, and the clock was in doubt.",
        "`status` says why. [Set the clock](../run/door.md#the-clock). If it returns at each boot, fit or "
        "replace the clock's battery.",
    ),
    Reason.LOCKDOWN: Explanation(
        "The door knew {who}, but it was in lockdown.",
        "`log --outcome mode_set` shows who began it. `door normal` ends it; a restart does not.",
    ),
    Reason.TRIAL: Explanation(
        "The door would have opened for {who}, but it is on trial and unlocks for nobody.",
        "When the trial is over, run `config unset door.trial`.",
    ),
    Reason.NO_BADGE: Explanation(
        "The door knew {who}, but they have no badge number that the access panel can take.",
        "With OSDP, everyone needs a badge that fits the [card format](../integrate/osdp.md#badges).",
    ),
    # Enrolment.
    Reason.POOR_SCAN: Explanation(
        "The scan was too poor to enrol.",
        "`detail` names the measure that fell short. `inspect` tries a scan without enrolling it.",
    ),
    Reason.SCANS_DISAGREE: Explanation(
        "The scans do not show the same face.",
        "Check whether the file that is named is someone else's. With `--add`, if the face has changed, use "
        "`--replace`.",
    ),
    Reason.ALREADY_ENROLLED: Explanation(
        "This face is enrolled already.",
        "`detail` says under what name. For the same person, use that name with `--add`; otherwise see "
        "[twins](../run/people.md#twins). After `--live`, it can mean that only enrolled people stepped up.",
    ),
    Reason.CHANGED_FACE: Explanation(
        "The new scans did not match those that they would replace. Check who is being scanned, by other "
        "means than their face. Whoever it is gets that person's access."
    ),
    # The frame was not judged.
    Reason.LATE: Explanation(
        "A scan or an order arrived too late. " + _SCANNER,
        "`detail` says by how much. Check the computer's load and the sender's "
        "[`captured_after_s`](../integrate/protocol.md#late-frames) or `sent_s` before you raise "
        "`attempt.max_age_s`.",
    ),
    Reason.REPEATED: Explanation(
        "The scanner sent exactly the same scan again, so it may be frozen. Restart it.",
        "It also happens when a file is presented twice.",
    ),
    Reason.SUPERSEDED: Explanation(
        "Another badge or PIN was offered before a face was seen.",
        "A frame gets it when a newer one takes its place, which is usual when a scanner streams.",
    ),
    Reason.ATTEMPT_OVER: Explanation(
        "A scan came for an attempt that had ended.",
        "Check that the scanner sends `begin` for each new approach, and again after the daemon restarts.",
    ),
    Reason.BEFORE_CLAIM: Explanation(
        "The scan was taken before the kiosk's claim.", "If that keeps happening, check `captured_after_s`."
    ),
    Reason.TIMED_OUT: Explanation(
        "A badge, a PIN or a name was offered, but no face followed.",
        "Check that the scanner runs and [keeps sending](../integrate/kiosks.md#which-frames-serve-a-claim), "
        "and that the face is in the zone.",
    ),
    Reason.CANCELLED: Explanation(
        "A badge or a PIN was offered, and its owner cancelled it, left, or went on to type a PIN."
    ),
    Reason.ENROLLING: Explanation(
        "The scan was taken for an enrolment.", "The [capture](../run/people.md#at-the-door) ends by itself."
    ),
    Reason.BUSY: Explanation(
        "The door had too many requests at once.",
        "Check whether a program sends `begin`, reports, claims or enrolments in a loop.",
    ),
    # The installation is at fault.
    Reason.NOT_READY: Explanation(
        "The door was starting, or busy.",
        "Wait for `worker ready` in the journal. If it was there already, an enrolment or another load is "
        "holding up the worker.",
    ),
    Reason.WORKER_FAULT: Explanation(
        "Recognition failed on this scan. " + _DOCTOR,
        "The journal says how the worker ended. Check free memory, "
        "and `worker.deadline_s` on a slow computer.",
    ),
    Reason.STORE_FAULT: Explanation(
        "The door could not use its records, and never opens without them. " + _DOCTOR,
        "`status` gives the cause. Check free space, the file and its key, and other programs that hold it. "
        "See [faults](../how-it-works/architecture.md#faults) and [restoring](../run/backup.md#restoring).",
    ),
    Reason.CONFIG_FAULT: Explanation(
        "The door started with an error in its settings, and lets nobody in. Have a technician correct it.",
        "Then run `config reload`. See [a config with an error](config.md#a-config-with-an-error).",
    ),
    Reason.NETWORK_FAULT: Explanation(
        "The door cannot listen for scanners on the network. It tries again each second.",
        "`status` says why. See [TCP](../integrate/protocol.md#over-tcp).",
    ),
    Reason.CAMERA_FAULT: Explanation(
        "A camera does not work. The door goes on with its other cameras.",
        "`status` names the camera and [the fault](../run/door.md#a-depth-cameras-faults).",
    ),
    Reason.SITE_FAULT: Explanation(
        "The door's copy of the site's records could not be trusted, so it let nobody in. " + _DOCTOR,
        "`status` says why: it was [revoked or restored](../run/several-doors.md#when-things-go-wrong), or "
        "`site.json` is damaged.",
    ),
    Reason.RELAY_FAULT: Explanation(
        "The lock's relay board did not answer. " + _DOCTOR,
        "`status` gives the cause. Check the relay board's power and cable, the user's right to "
        "`relay.port`, and the baud rate and address. Then `door test`.",
    ),
    Reason.PANEL_FAULT: Explanation(
        "The door knew {who}, but the access panel did not answer. " + _DOCTOR,
        "Check the RS-485 pair, the address, the baud rate and the key. See "
        "[OSDP](../integrate/osdp.md#when-a-badge-does-not-arrive).",
    ),
    Reason.DAMAGED_RECORD: Explanation(
        "The stored record of {who} is damaged. Remove them, and enrol them again.",
        "`status` gives the person's number. Run `log --verify` too: the card may be failing, or the file "
        'was edited. If only their number is known, `remove "person 6"` takes it.',
    ),
    Reason.NOT_ERASED: Explanation(
        "A deleted face is still in the store's files.",
        "Make room on the disk, or close any program that reads the store. The daemon then finishes the "
        "erasure.",
    ),
    # The request was wrong.
    Reason.BAD_MESSAGE: Explanation(
        "A program sent a message that breaks the protocol.",
        "`detail` names the field or the part. Compare it with the [protocol](../integrate/protocol.md).",
    ),
    Reason.BAD_NAME: Explanation(
        "The name was not valid. Check whether it is empty, or was pasted with control codes."
    ),
    Reason.BAD_BADGE: Explanation(
        "The badge was not valid.",
        "Check for control codes from the reader. With OSDP, `detail` says how it misses the [card "
        "format](../integrate/osdp.md#badges).",
    ),
    Reason.BAD_PIN: Explanation(
        "A PIN has 4 to 12 digits. A duress PIN needs a usual PIN, and must differ from it."
    ),
    Reason.BAD_TIME: Explanation(
        "The date or time was not valid.",
        "The year comes first. `--until` must be after `--from`, and a holiday must exist to be removed.",
    ),
    Reason.BAD_OUTCOME: Explanation(
        "The log was searched for an unknown outcome.",
        "See the events under [`log`](commands.md#log), the codes on this page, and the "
        "[alarms](../run/door.md#alarms).",
    ),
    Reason.BAD_CONFIG: Explanation("A reload found an error in the config.", "`config show` names the key."),
    Reason.BAD_HOURS: Explanation(
        "Those are not hours. Write them like mon-fri 08:00-18:00.",
        "Compare them with the [examples](../run/access.md#groups-and-hours), and quote each one in "
        "the shell.",
    ),
    Reason.NO_CONSENT: Explanation(
        "The enrolment had no consent. Get it, and record where it is kept. A face that was erased needs it "
        "anew."
    ),
    Reason.NAME_TAKEN: Explanation(
        "Someone has that name already.",
        "Names that differ only in case or spacing are the same. `people NAME` shows who.",
    ),
    Reason.BADGE_TAKEN: Explanation(
        "That badge belongs to someone else.",
        "`detail` names the holder. Free it with `change --clear badge`.",
    ),
    Reason.UNKNOWN_PERSON: Explanation(
        "Nobody has that name. Check the spelling, accents included.",
        "`log --outcome removed` shows whether people were removed as unused.",
    ),
    Reason.SHARED_NAME: Explanation(
        "A name was given that several people have.",
        "`detail` gives each one's number, which a command takes in the place of the name. A kiosk must use "
        "the badge.",
    ),
    Reason.REMOVED_PERSON: Explanation(
        "That person has been removed.", "The page or the roster may be older than the removal."
    ),
    Reason.STALE: Explanation(
        "Someone else has changed this person meanwhile. Check them as they are now, and try again.",
        "The log says who changed what. Taking access away is never refused for this.",
    ),
    Reason.UNKNOWN_GROUP: Explanation(
        "The group does not exist.",
        "Make it with `group set`. If `all-hours` was removed, each enrolment needs `--group`.",
    ),
    Reason.GROUP_IN_USE: Explanation(
        "That group still has members. Move them to another first.",
        "`people` shows them. Move them with `change --group`.",
    ),
    Reason.INCOMPLETE: Explanation(
        "The person would have no way in. Someone without a face needs a badge and a PIN, and each "
        "look-alike needs a badge.",
        "`detail` says who lacks one.",
    ),
    Reason.BAD_LOGIN: Explanation("The logins could not be read or changed.", "`detail` says why."),
    Reason.BAD_PAIRING: Explanation("The paired scanners could not be changed.", "`detail` says why."),
    Reason.WRONG_PASSWORD: Explanation(
        "That name and password do not match.",
        "`facelatch login set NAME` on the door's computer gives a new password.",
    ),
    Reason.SIGNED_OUT: Explanation("The login was removed, or given a new password."),
    Reason.NOT_ALLOWED: Explanation(
        "This login may not do that.", "See the [roles](../run/console.md#roles)."
    ),
    Reason.NO_SITE: Explanation(
        "This door is not part of a site of several doors.", "See [Several doors](../run/several-doors.md)."
    ),
    Reason.NOT_MANAGER: Explanation(
        "This door is not a manager. Do that at one that is.", "`detail` names them."
    ),
    Reason.UNKNOWN_DOOR: Explanation(
        "No door of the site has that name.", "A door must be invited before a group can name it."
    ),
    Reason.DOOR_AWAY: Explanation(
        "That door does not answer.", "`site doors` says when it was last heard from."
    ),
    Reason.BROKER_AWAY: Explanation(
        "The other doors cannot be reached, so for now access can only be taken away.",
        "`status` says why. Check that `site broker` runs, and the network to it.",
    ),
    Reason.NO_RELAY: Explanation(
        "An unlock was ordered at a site with no relay.", "With OSDP, unlock from the panel."
    ),
    Reason.TOO_MANY_SCANS: Explanation(
        "The person would have over 10 scans, which is the limit.", "`people NAME` shows how many they have."
    ),
}
