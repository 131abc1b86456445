"""What every message is built on."""

from typing import Annotated

import msgspec

from appliance.access.roles import Role
from appliance.reasons import Reason, Refusal

MOST_CAMERAS, MOST_NAME_CHARACTERS, MOST_FAULT_CHARACTERS = 16, 64, 200

NO_CONTROL_CODES = r"^[^\x00-\x1f\x7f-\x9f]*\Z"
Name = Annotated[str, msgspec.Meta(max_length=MOST_NAME_CHARACTERS, pattern=NO_CONTROL_CODES)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]  # within what SQLite can hold
Timeout = Annotated[float, msgspec.Meta(ge=0.1, le=120)]


class Request(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of requests. Unknown fields are refused: a misspelt `badge` must not start a 1:N search."""


class Reply(msgspec.Struct, frozen=True):
    """The base of replies. Unknown fields are ignored, so that a later daemon may add some."""


class Refused(Reply, frozen=True, tag="refused"):
    """A refusal, in reply to any request. `scan` is the index of the enrolment scan at fault."""

    reason: Reason
    message: str
    detail: str = ""
    scan: int | None = None
    others: tuple["Refused", ...] = ()

    @classmethod
    def of(cls, refusal: Refusal) -> "Refused":
        return cls(
            refusal.reason, refusal.reason.sentence, refusal.detail, others=tuple(map(cls.of, refusal.others))
        )


class Done(Reply, frozen=True, tag="done"):
    """The reply to a request with nothing to report."""


class Names(Reply, frozen=True, tag="names"):
    """A reply that lists names."""

    names: list[str]


class Login(Reply, frozen=True, tag="login"):
    """Proof that someone has signed in to the console. A new password makes it void.

    `role` only informs the client. The daemon looks it up for each order.
    """

    name: str
    stamp: str
    role: Role = Role.AUDITOR


class Order(Request, frozen=True, kw_only=True):
    """The base of operators' requests. `by` names the operator in the log, unless there is a `login`."""

    by: Annotated[str, msgspec.Meta(max_length=200)] = ""
    login: Login | None = None
