"""One connection to the broker. It never reconnects: whoever uses it starts afresh, and compares copies."""

import asyncio
import json
import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import nats
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import api
from nats.js.errors import APIError, NotFoundError

from appliance.site import broker_config as names
from appliance.site.door_keys import DoorKeys
from appliance.site.shared_log import KEPT
from appliance.site.site_file import Node, SiteFile

FAILURES = (OSError, nats.errors.Error)  # a timeout is an OSError
ANSWER_S = 3.0
_LISTING_S = 30.0  # a page of subjects is up to 6 MB
_OVERLAP = 1000
_WRONG_LAST_SEQUENCE = 10071
_MOST_LOG_BYTES = 1 << 30

# asyncio says this whenever one of nats-py's TLS connections ends, which would fill the journal in an outage.
logging.getLogger("asyncio").addFilter(lambda record: "eof_received()" not in str(record.msg))


class Overtaken(Exception):
    """The error for an append that expected the stream to end where it no longer does."""


@dataclass(frozen=True)
class Stored:
    """A message in a stream."""

    sequence: int
    subject: str
    content: bytes


class Link:
    """The broker's streams and subjects. Its methods raise any of `FAILURES`."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._streams = client.jetstream(timeout=ANSWER_S)

    async def make_streams(self, replicas: int) -> None:
        """Make them, unless they exist."""
        for name, subject, news, limits in (
            (names.CHANGES, names.ANY_CHANGE, names.NEW_CHANGE, {"allow_direct": True}),
            (
                names.LOG,
                f"{names.EVENTS}>",
                names.NEW_EVENTS,
                {"max_age": KEPT.total_seconds(), "max_bytes": _MOST_LOG_BYTES},
            ),
        ):
            try:
                await self._streams.stream_info(name)
            except NotFoundError:
                republish = api.RePublish(subject, news, headers_only=True)
                await self._streams.add_stream(
                    name=name, subjects=[subject], num_replicas=replicas, republish=republish, **limits
                )

    async def end_of(self, stream: str) -> tuple[int, object]:
        """Its last sequence number, and when it was made."""
        info = await self._streams.stream_info(stream)
        return info.state.last_seq, info.created

    async def list_changes(self) -> tuple[int, list[str]]:
        """The last sequence number, and then the subject of every message.

        The broker lists them in sorted pages of 100,000, and nats-py's own call reads only the first. An
        erasure between two pages moves the later subjects up, so the pages overlap.
        """
        end, _ = await self.end_of(names.CHANGES)
        subjects, offset = set[str](), 0
        while True:
            page, total = await self._page_of_changes(offset)
            if offset and subjects.isdisjoint(page):
                raise ConnectionError("too much was erased while the changes were listed")
            subjects.update(page)
            if offset + len(page) >= total:
                return end, list(subjects)
            offset += len(page) - _OVERLAP

    async def _page_of_changes(self, offset: int) -> tuple[list[str], int]:
        request = json.dumps({"subjects_filter": names.ANY_CHANGE, "offset": offset}).encode()
        answer = await self._client.request(f"$JS.API.STREAM.INFO.{names.CHANGES}", request, _LISTING_S)
        if "error" in (info := json.loads(answer.data)):
            raise ConnectionError(info["error"]["description"])
        return list(info["state"].get("subjects", ())), info["total"]

    async def last_of(self, stream: str, subject: str, *, from_any_node: bool = False) -> Stored | None:
        return await _found(self._streams.get_last_msg(stream, subject, direct=from_any_node))

    async def first_after(self, stream: str, sequence: int) -> Stored | None:
        return await _found(self._streams.get_msg(stream, sequence + 1, ">", next=True))

    async def append(
        self, subject: str, content: bytes, *, after: int | None = None, after_own: int | None = None
    ) -> int:
        """Raises `Overtaken` unless the stream ends at `after`, and this subject at `after_own`."""
        expected = {
            api.Header.EXPECTED_LAST_SEQUENCE: after,
            api.Header.EXPECTED_LAST_SUBJECT_SEQUENCE: after_own,
        }
        headers = {name.value: str(each) for name, each in expected.items() if each is not None}
        try:
            return (await self._streams.publish(subject, content, headers=headers or None)).seq
        except APIError as error:
            if error.err_code == _WRONG_LAST_SEQUENCE:
                raise Overtaken from error
            raise

    async def erase(self, subject: str) -> None:
        """Overwrite a change in the broker's files. A limit on the stream would only mark it as gone."""
        while stored := await self.last_of(names.CHANGES, subject):
            try:
                await self._streams.delete_msg(names.CHANGES, stored.sequence)
            except APIError:
                if await self.last_of(names.CHANGES, subject) == stored:  # or another manager was quicker
                    raise

    async def listen(self, subject: str, handler: Callable[[Msg], Awaitable[None]]) -> None:
        await self._client.subscribe(subject, cb=handler)

    async def tell(self, subject: str, content: bytes) -> None:
        await self._client.publish(subject, content)

    async def ask(self, subject: str, content: bytes) -> bytes:
        return (await self._client.request(subject, content, ANSWER_S)).data


@asynccontextmanager
async def connected(site: SiteFile, nodes: Sequence[Node]) -> AsyncIterator[Link]:
    """To the first of the `nodes` that answers. It must have the site's own certificate, under any name."""
    keys, tls = DoorKeys(site.seed), ssl.create_default_context(cadata=site.broker_certificate)
    tls.check_hostname, tls.minimum_version = False, ssl.TLSVersion.TLSv1_3

    async def ignore(_: Exception) -> None:
        """Each failure also shows in the call that it stops."""

    for node in nodes:
        client = Client()
        try:
            try:
                async with asyncio.timeout(ANSWER_S):
                    await client.connect(
                        f"tls://{node.host}:{node.port}",
                        tls=tls,
                        nkeys_seed_str=keys.broker_seed,
                        inbox_prefix=names.inbox_of(keys.id),
                        allow_reconnect=False,
                        error_cb=ignore,
                    )
            except FAILURES:
                if node is nodes[-1]:
                    raise
                continue
            yield Link(client)
            return
        finally:
            with suppress(Exception):  # it may never have been open
                async with asyncio.timeout(1):
                    await client.close()


async def _found(getting: Awaitable[api.RawStreamMsg]) -> Stored | None:
    try:
        message = await getting
    except NotFoundError:
        return None
    return Stored(message.seq or 0, message.subject or "", message.data or b"")
