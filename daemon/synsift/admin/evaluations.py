"""Evaluations in a home: of its store or any corpus, saved there, compared and applied.

A saved evaluation is one file of two JSON lines, so that a listing reads only the first. Only
`run_evaluation` imports scikit-learn. The store's subjects and senders are not saved, so that they go when
their message is forgotten. A corpus that was sent from another machine cannot be read again, so there a line
for each of its messages follows.
"""

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from synsift.admin.interface import Uploaded, call
from synsift.admin.settings import change_settings
from synsift.admin.transport.uploads import copies_in
from synsift.admin.transport.wire import pack, unpack
from synsift.admin.undoing import Done
from synsift.common.errors import InputError, SynsiftError
from synsift.common.files import hand_to_folder_owner, replacing
from synsift.evaluation.comparing import Judged, mcnemar
from synsift.evaluation.plans import CorpusSource, Plan, Workers
from synsift.evaluation.results import Comparison, Details, Evaluation, Item, Run
from synsift.evaluation.upgrading import upgraded
from synsift.evaluation.variants import THRESHOLD, UNSURE, expand, is_pipeline_key
from synsift.mail import Message, parse
from synsift.mail.imap.logins import Logins, Passwords
from synsift.mail.imap.urls import is_imap
from synsift.progress import Progress, silent
from synsift.settings import Home, settings_from
from synsift.settings.catalogue import flatten
from synsift.settings.loading import saved_values
from synsift.store.messages import is_of_earlier_release, open_store, store_copied
from synsift.store.unwrap_stored import unwrap_stored

if TYPE_CHECKING:
    from synsift.evaluation.corpora import Corpus

MOST_CHARACTERS_KEPT = 20_000

_SUFFIX = ".v1.jsonl"
_STORED, _SENT = "store:", "desk:"
_WORD = re.compile(r"[^\s<>(),;:]+")
_GONE = "(no longer in the store)"
_Saved = TypeVar("_Saved")
_Listed = TypeVar("_Listed", Item, Judged)


class Shown(NamedTuple):
    """What a person is shown of a corpus's message."""

    sender: str
    subject: str
    text: str
    links: tuple[str, ...]
    addresses: tuple[str, ...]
    """Those in its headers, by which an erasure knows whose mail is kept."""

    @classmethod
    def of(cls, message: Message, longest: int | None = None) -> "Shown":
        words = _WORD.findall(message.headers.decode(errors="replace"))
        addresses = tuple(dict.fromkeys(word for word in words if "@" in word))
        return cls(message.sender, message.subject, message.text[:longest], tuple(message.links), addresses)


def _renamed(source: CorpusSource, rename: Callable[[str], str]) -> CorpusSource:
    ham, spam = tuple(map(rename, source.ham)), tuple(map(rename, source.spam))
    return replace(source, path=source.path and rename(source.path), ham=ham, spam=spam)


@call("writes", apart=True)
def run_evaluation(
    home: Home,
    source: Annotated[CorpusSource, Uploaded(_renamed)],
    plan: Plan,
    workers: Workers = Workers(),  # noqa: B008 (frozen)
    passwords: Passwords = None,
    scratch: Path | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Evaluate and save. If `progress` raises `Cancelled`, nothing is saved."""
    from synsift.evaluation.corpora import load_corpus
    from synsift.evaluation.running import evaluate
    from synsift.learning.dataset import languages_of

    # The home's threshold was chosen for its own mail.
    present = {k: v for k, v in saved_values(home).items() if source.is_store or is_pipeline_key(k)}
    expand(plan, present)  # A mistyped setting is refused before a long read.
    corpus = (
        _store_corpus(home, progress)
        if source.is_store
        else load_corpus(source, progress, Logins(home.path, passwords))
    )
    corpus = dataclasses.replace(corpus, languages=languages_of(home))
    evaluation, details = evaluate(corpus, plan, present, progress, workers)
    kept: Iterable[Shown] = ()
    if scratch and any(map((copies := copies_in(scratch)).match, _paths(evaluation.corpus.source))):
        named = pack((evaluation, details), lambda text: copies.sub(_SENT, text))
        evaluation, details = unpack(named, tuple[Evaluation, Details])
    if _is_kept(evaluation.corpus.source):
        kept = (unpack(pack(Shown.of(one, MOST_CHARACTERS_KEPT)), Shown) for one in corpus.messages)
    folder = _folder(home)
    folder.mkdir(mode=0o700, exist_ok=True)
    hand_to_folder_owner(folder)
    with replacing(folder / f"{evaluation.id}{_SUFFIX}") as file:
        saved = _untitled(details) if source.is_store else details
        file.writelines(
            msgspec.json.encode(line) + b"\n" for line in itertools.chain([evaluation, saved], kept)
        )
    return evaluation


@call("reads")
def saved_evaluations(home: Home) -> list[Evaluation]:
    """Newest first. A damaged file is left out here, and named when it is asked for by its id."""
    found = []
    for path in _folder(home).glob(f"*{_SUFFIX}"):
        try:
            found.append(upgraded(_read(path, 0, Evaluation)))
        except SynsiftError:
            continue
    return sorted(found, key=lambda evaluation: -evaluation.created)


@call("reads")
def load_evaluation(home: Home, evaluation_id: str) -> Evaluation:
    """By its id, or "last" for the newest."""
    if evaluation_id == "last" and (saved := saved_evaluations(home)):
        return saved[0]
    return upgraded(_read(_file(home, evaluation_id), 0, Evaluation))


@call("reads")
def load_details(home: Home, evaluation_id: str) -> Details:
    """Of the store's messages, those that some run got wrong are `titled`. Parsing all would be slow."""
    details = _read(_file(home, evaluation_id), 1, Details)
    items = details.items
    wrong = {
        row
        for outcome in details.outcomes
        for row, given in zip(outcome.tested, outcome.given, strict=True)
        if given != items[row].label
    }
    for row, item in zip(wrong, titled(home, [items[row] for row in wrong]), strict=True):
        items[row] = item
    return details


def titled(home: Home, messages: list[_Listed]) -> list[_Listed]:
    """Messages of one evaluation, with the titles and senders of the store's looked up."""
    if not (messages and messages[0].source.startswith(_STORED)):
        return messages
    from synsift.evaluation.corpora.corpus import heading_of

    with open_store(home.path) as store:
        raws = (store.raw(_identity(message.source)) for message in messages)
        headings = [heading_of(parse(raw)) if raw else (_GONE, "") for raw in raws]
    return [
        replace(m, title=title, sender=sender) for m, (title, sender) in zip(messages, headings, strict=True)
    ]


@call("writes")
def delete_evaluation(home: Home, evaluation_id: str) -> None:
    _file(home, evaluation_id).unlink()


@call("reads")
def compare_runs(home: Home, first: tuple[str, int], second: tuple[str, int]) -> Comparison:
    """Two runs, each as an evaluation's id and a run's number, on the test messages that they share."""
    evaluations = [load_evaluation(home, evaluation_id) for evaluation_id, _ in (first, second)]
    if len({evaluation.corpus.fingerprint for evaluation in evaluations}) > 1:
        raise InputError("These runs were made on different messages. Run both pipelines in one evaluation.")
    details = [_read(_file(home, evaluation.id), 1, Details) for evaluation in evaluations]
    one, other = (
        detail.outcomes[evaluation.run(number).number - 1]
        for evaluation, detail, (_, number) in zip(evaluations, details, (first, second), strict=True)
    )
    return mcnemar(details[0].items, one, other)


def read_message(home: Home, evaluation: Evaluation, source: str) -> Shown:
    """A message of an evaluation's corpus, read again from where it was, or as it was kept."""
    if not evaluation.corpus.source.is_store:
        from synsift.evaluation.corpora import find_message

        # Else a caller could have any of this machine's files read.
        file = _file(home, evaluation.id)
        if source not in (sources := [item.source for item in _read(file, 1, Details).items]):
            raise InputError(f"{source} is not in that evaluation.", path=source)
        if _is_kept(evaluation.corpus.source):
            return _read(file, 2 + sources.index(source), Shown)
        return Shown.of(find_message(evaluation.corpus.source, source))
    with open_store(home.path) as store:
        raw = store.raw(_identity(source))
    if raw is None:
        raise InputError("That message is no longer in the store.")
    return Shown.of(parse(raw))


class Application(NamedTuple):
    edits: dict[str, Any]
    """To the file, which keeps only what differs from the preset."""
    changes: dict[str, tuple[Any, Any]]
    """The settings whose values change, with those before and after."""


def application_of(run: Run, saved: dict[str, Any]) -> Application:
    """What making the run's pipeline the home's would do."""
    before = flatten(settings_from(saved))
    wanted = {k: v for k, v in run.settings.items() if k != THRESHOLD or k in run.parameters}
    preset = flatten(settings_from({"preset": wanted["preset"]}))
    if THRESHOLD in wanted and wanted[THRESHOLD] < before[UNSURE]:
        wanted[UNSURE] = wanted[THRESHOLD]
    checked = flatten(settings_from(saved | wanted))
    needed = {key: checked[key] for key in wanted if key == "preset" or checked[key] != preset[key]}
    edits = dict.fromkeys(key for key in saved if is_pipeline_key(key) or key in wanted) | needed
    after = flatten(settings_from({k: v for k, v in (saved | edits).items() if v is not None}))
    return Application(edits, {key: (before[key], new) for key, new in after.items() if new != before[key]})


@call("writes")
def apply_run(home: Home, run: Run) -> Done[dict[str, Any]]:
    """Make the run's pipeline the home's, and return the settings whose values changed."""
    if run.leaks:
        raise SynsiftError("That run saw its test labels. Apply its twin of the real scenario instead.")
    edits, changes = application_of(run, saved_values(home))
    return Done({key: new for key, (_, new) in changes.items()}, change_settings(home, edits).reversal)


def _store_corpus(home: Home, progress: Progress) -> "Corpus":
    from synsift.evaluation.corpora import Document, assemble

    with contextlib.ExitStack() as stack:
        is_old = is_of_earlier_release(home.path)
        folder = stack.enter_context(store_copied(home.path)) if is_old else home.path
        store = stack.enter_context(open_store(folder, create=is_old))
        if not all(store.counts().values()):
            raise InputError(
                f"{home.path} has not been taught both ham and spam. Name a corpus to evaluate, "
                "or first run `synsift train --ham PATH --spam PATH`."
            )
        unwrap_stored(store)
        _, stored = store.listing()

        def documents() -> Iterator[Document]:
            for message in sorted(stored, key=lambda message: message.lesson):
                if raw := store.raw(message.identity):
                    yield Document(_STORED + message.identity.hex(), message.label, raw)

        return assemble(
            documents(), name="Your mail", source=CorpusSource(), layout="store", progress=progress,
            expected=len(stored),
        )  # fmt: skip


def _paths(source: CorpusSource) -> tuple[str, ...]:
    return source.path or "", *source.ham, *source.spam


def _is_kept(source: CorpusSource) -> bool:
    """Whether its messages are saved with the evaluation, since they cannot be read again."""
    return any(path.startswith(_SENT) or is_imap(path) for path in _paths(source))


def _identity(source: str) -> bytes:
    return bytes.fromhex(source.removeprefix(_STORED))


def _untitled(details: Details) -> Details:
    return replace(details, items=[replace(item, title="", sender="") for item in details.items])


def _folder(home: Home) -> Path:
    return home.path / "evaluations"


def _file(home: Home, evaluation_id: str) -> Path:
    for path in _folder(home).glob("*.jsonl"):
        if path.name == evaluation_id + _SUFFIX:
            return path
        if path.name.partition(".")[0] == evaluation_id:
            raise SynsiftError(f"{path} was saved in another version's format. Run the evaluation again.")
    raise SynsiftError(
        f"There is no saved evaluation {evaluation_id!r}. `synsift evaluate --list` shows them."
    )


def _read(path: Path, line: int, kind: type[_Saved]) -> _Saved:
    try:
        with path.open("rb") as file:
            return msgspec.json.decode(next(itertools.islice(file, line, None), b""), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SynsiftError(f"{path} is damaged. Delete it, and run the evaluation again.") from error
