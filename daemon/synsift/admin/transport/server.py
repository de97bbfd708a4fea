"""Serving a home on standard input and output, each call in a thread, until the input ends."""

import contextlib
import importlib
import logging
import os
import pkgutil
import signal
import sys
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import msgspec

import synsift.admin
from synsift.admin.interface import CALLS, Admin, Call, Request
from synsift.admin.site import Site
from synsift.admin.transport import wire
from synsift.admin.transport.client import Remote, served_here
from synsift.admin.transport.masking import Masking
from synsift.admin.transport.receipts import Receipt, discard_receipts
from synsift.admin.transport.uploads import Upload, scratch_folder
from synsift.admin.transport.wire import pack, shape_of, unpack
from synsift.common.errors import SynsiftError
from synsift.common.version import __version__
from synsift.mail.imap.urls import is_imap
from synsift.progress import Cancelled

REPORT_SECONDS = 0.1
CANCEL_SECONDS = 4
# A change whose caller has vanished gets this long to finish and leave its receipt, before it is cancelled.
# Sent again after that, it takes the first part for known, and its undo leaves that part.
GRACE_SECONDS = 300
# A worker that has loaded libraries or a data set is kept for the next call, and then gives its memory back.
SPARE_SECONDS = 120

CALL_MODULES = [module.name for module in pkgutil.iter_modules(synsift.admin.__path__)]


class ReadOnly(SynsiftError):
    """The call would change the home, or hand all of it out."""


def serve(
    site: Site, read_only: bool = False, shares_files: bool = False, options: Sequence[str] = ()
) -> None:
    """A site that has a scratch folder already is a worker's, which makes every call itself.

    `options` are the --home and --set that led to `site`.
    """
    logging.disable()  # What is wrong is in the replies, and would otherwise be logged at every look.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda number, _: sys.exit(128 + number))  # so that uploads are removed
    with contextlib.ExitStack() as resources:
        calls, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        # No library, and no child process, is to get among the frames.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        workers = None
        if site.scratch is None:
            scratch = resources.enter_context(scratch_folder())
            site = replace(site, scratch=scratch)
            workers = resources.enter_context(contextlib.closing(_Workers(site)))
        if not (shares_files or read_only):
            discard_receipts(site.home)
        hello = wire.Hello(__version__, read_only, shares_files, list(map(wire.encodable, options)))
        replies.write(wire.GREETING + msgspec.json.encode(hello) + b"\n")
        replies.flush()
        _Server(wire.Channel(calls, replies), site, hello, workers).serve()


def find_call(name: str) -> Call:
    if (module := name.partition(".")[0]) in CALL_MODULES:
        importlib.import_module(f"{synsift.admin.__name__}.{module}")
    if name not in CALLS:
        raise SynsiftError(f"The server has no call named {name}.")
    return CALLS[name]


@dataclass
class _Job:
    ask: wire.Ask
    call: Call | None = None
    upload: Upload | None = None
    thread: threading.Thread | None = None
    cancelled: bool = False
    reported: tuple[tuple[str, int, int], float] = ("", 0, 0), 0.0

    def packed(self, value: object) -> msgspec.Raw:
        return pack(value, self.upload.retell if self.upload and self.ask.places else None)


class _Server:
    def __init__(
        self, channel: wire.Channel, site: Site, hello: wire.Hello, workers: "_Workers | None"
    ) -> None:
        self._channel, self._site, self._hello, self._workers = channel, site, hello, workers
        self._jobs: dict[int, _Job] = {}
        self._receipts: dict[int, Receipt] = {}
        self._masked = Masking(site) if hello.read_only else lambda packed: packed

    def serve(self) -> None:
        deadline = 0.0  # A signal leaves no time.
        try:
            for frame in self._channel.frames(wire.ToServer):
                if isinstance(frame, wire.Ask):
                    self._jobs[frame.number] = _Job(frame)
                if job := self._jobs.get(frame.number):
                    try:
                        self._take(job, frame)
                    except Exception as error:
                        self._end(job, error)
                elif isinstance(frame, wire.Cancel) and (receipt := self._receipts.pop(frame.number, None)):
                    receipt.discard()
            deadline = time.monotonic() + GRACE_SECONDS
        finally:
            for job in (jobs := list(self._jobs.values())):
                if job.thread and not job.cancelled and self._gets_receipt(job.ask.name):
                    job.thread.join(max(0, deadline - time.monotonic()))
                job.cancelled = True
            for job in jobs:
                if job.thread and job.call and (job.call.writes or job.call.apart):
                    job.thread.join()

    def _take(self, job: _Job, frame: wire.ToServer) -> None:
        match frame:
            case wire.Ask() if not self._hello.shares_files:
                assert self._site.scratch
                job.upload = Upload(self._site.scratch / f"upload-{frame.number}", frame.places)
                if frame.places:  # A refusal saves the upload. Other calls import in their own thread.
                    self._allowed(frame.name)
            case wire.Piece() if job.upload and not job.thread:
                job.upload.add(frame)
            case wire.Start() if not job.thread:
                job.thread = threading.Thread(target=self._perform, args=(job,), daemon=True)
                job.thread.start()
            case wire.Cancel():
                job.cancelled = True
                if not job.thread:
                    raise Cancelled

    def _allowed(self, name: str) -> Call:
        call = find_call(name)
        if self._hello.read_only and call.access != "reads":
            what = "nothing was changed" if call.writes else "it gives messages only one at a time"
            raise ReadOnly(f"This access is read-only, so {what}.")
        return call

    def _gets_receipt(self, name: str) -> bool:
        if self._hello.shares_files or self._hello.read_only:
            return False
        with contextlib.suppress(SynsiftError):
            return (call := find_call(name)).writes and not shape_of(call).streams
        return False

    def _perform(self, job: _Job) -> None:
        failure = None
        try:
            call = job.call = self._allowed(job.ask.name)
            shape = shape_of(call)
            if unknown := job.ask.arguments.keys() - shape.arguments.keys():
                raise SynsiftError(f"{call.name} takes no {min(unknown)}. Install the same version on both.")
            arguments = {name: unpack(raw, shape.arguments[name]) for name, raw in job.ask.arguments.items()}
            for name, mark in shape.uploads.items():
                if job.upload and name in arguments:
                    arguments[name] = mark.renamed(arguments[name], partial(self._path_of, job.upload))
            answers = self._once if self._gets_receipt(call.name) else self._answers
            with contextlib.closing(answers(job, Request(call, arguments))) as values:
                for value in values:
                    self._channel.send(wire.Value(job.ask.number, self._masked(value)))
        except Exception as error:
            failure = error
        if self._workers and job.call and job.call.writes:
            with contextlib.suppress(Exception):  # The status names whatever keeps a rebuild from starting.
                from synsift.admin.attending import rebuild_if_unattended

                rebuild_if_unattended(self._site.home, self._site.settings)
        self._end(job, failure)

    def _path_of(self, upload: Upload, name: str) -> str:
        """An IMAP PATH is read from here, perhaps with one of the home's passwords."""
        if is_imap(name) and self._hello.read_only:
            raise ReadOnly("This access is read-only, so it opens no IMAP account.")
        return name if is_imap(name) else upload.path_of(name)

    def _answers(self, job: _Job, request: Request[Any]) -> Generator[msgspec.Raw, None, None]:
        streams = shape_of(request.call).streams
        with self._admin_for(request.call) as admin:
            result = admin.run(request, lambda *step: self._report(job, step))
            for value in result if streams else [result]:
                if streams and job.cancelled:
                    raise Cancelled
                yield job.packed(value)

    def _once(self, job: _Job, request: Request[Any]) -> Generator[msgspec.Raw, None, None]:
        def wait() -> None:
            self._report(job, ("Waiting for the first attempt", 0, 0))
            time.sleep(REPORT_SECONDS)

        receipt = self._receipts[job.ask.number] = Receipt(self._site.home, job.ask.token)
        with receipt.held(wait) as answer:
            if answer is None:
                (answer,) = map(bytes, self._answers(job, request))
                if not job.cancelled:  # else it may be the report of a part
                    receipt.keep(answer)
        yield msgspec.Raw(answer)

    def _admin_for(self, call: Call) -> contextlib.AbstractContextManager[Admin]:
        return self._workers.lend() if self._workers and call.apart else contextlib.nullcontext(self._site)

    def _report(self, job: _Job, step: tuple[str, int, int]) -> None:
        if job.cancelled:
            raise Cancelled
        last, when = job.reported
        if step[0] != last[0] or (step != last and time.monotonic() - when > REPORT_SECONDS):
            job.reported = step, time.monotonic()
            self._channel.send(wire.Step(job.ask.number, *step))

    def _end(self, job: _Job, error: Exception | None) -> None:
        if job.upload:
            job.upload.remove()
        self._jobs.pop(job.ask.number, None)
        failure = job.packed(error and wire.Raised.of(error))
        self._channel.send(wire.End(job.ask.number, self._masked(failure) if error else failure))


class _Workers:
    """Processes for the calls that are made apart. At most one is kept while it has no work."""

    def __init__(self, site: Site) -> None:
        self._site, self._lock = site, threading.Lock()
        self._spare: Remote | None = None
        self._dismissal: threading.Timer | None = None

    @contextlib.contextmanager
    def lend(self) -> Iterator[Remote]:
        site = self._site
        worker = self._swap(None) or served_here(site.home.path, site.overrides, site.scratch, CANCEL_SECONDS)
        try:
            yield worker
        finally:
            if other := self._swap(worker):
                other.close()

    def close(self) -> None:
        if spare := self._swap(None):
            spare.close()

    def _swap(self, worker: Remote | None) -> Remote | None:
        with self._lock:
            if self._dismissal:
                self._dismissal.cancel()
            if worker:
                self._dismissal = threading.Timer(SPARE_SECONDS, self.close)
                self._dismissal.start()
            spare, self._spare = self._spare, worker
        return spare
