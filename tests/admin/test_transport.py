"""`synsift admin` as a command that shares no files with its caller, as at the far end of ssh."""

import contextlib
import errno
import importlib
import io
import os
import re
import shlex
import shutil
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from support.corpus import labelled_texts, write_table
from support.site import SYNSIFT
from support.teaching import outdate, put, sample, samples, scanned, stored_counts, wait_until
from synsift.admin import (
    attending,
    comparisons,
    drops,
    evaluations,
    folders,
    judging,
    reading,
    teaching,
    training,
    upkeep,
)
from synsift.admin.homes import about
from synsift.admin.interface import CALLS, Request
from synsift.admin.models import list_models
from synsift.admin.settings import change_settings, current_settings
from synsift.admin.setup import lines_for
from synsift.admin.site import Site
from synsift.admin.status import read_status
from synsift.admin.stored import labelled_as
from synsift.admin.transport import client, uploads, wire
from synsift.admin.transport.client import Remote
from synsift.admin.transport.receipts import Receipt
from synsift.admin.transport.server import CALL_MODULES
from synsift.admin.transport.ssh import OverSsh, ssh_command
from synsift.cli import COMMANDS, synsift
from synsift.common.errors import InputError, SettingsError, SynsiftError
from synsift.evaluation.plans import CorpusSource, Plan, Workers
from synsift.filtering.judge import Judge
from synsift.mail.mailboxes import write_mbox
from synsift.progress import Cancelled
from synsift.settings import Home
from synsift.settings.editing import save_settings
from synsift.settings.loading import saved_values
from synsift.store.locks import is_locked, locked
from synsift.store.versions import Versions


@contextlib.contextmanager
def connected(home, *options, before=()):
    """The server runs in another folder, where no relative path of the caller's leads anywhere."""
    command = [*before, *SYNSIFT, "admin", f"--home={home.path}", "--set=retrain.enabled=false", *options]
    with contextlib.chdir(home.path):
        admin = Remote(command)
    with contextlib.closing(admin):
        yield admin


@pytest.fixture(scope="module")
def home(trained_original, tmp_path_factory):
    return Home.open(
        shutil.copytree(trained_original.path, tmp_path_factory.mktemp("far") / "home", symlinks=True)
    )


@pytest.fixture(scope="module")
def far(home):
    with connected(home) as admin:
        yield admin


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with (tmp_path / "big.mbox").open("wb") as box:
        write_mbox(box, [raw + b"more words\n" * 3000 for raw in samples("spam", 20, 100)])
    assert (tmp_path / "big.mbox").stat().st_size > 2 * uploads.PIECE_BYTES
    put(tmp_path / "Maildir" / "cur" / "ü:2,S", sample("ham", 100))
    put(tmp_path / "Maildir" / "cur" / "scan.pdf", b"%PDF-1.4")
    put(tmp_path / "Maildir" / ".Junk" / "cur" / "1", sample("spam", 200))
    (tmp_path / "Maildir" / "loop").symlink_to(tmp_path / "Maildir")
    return tmp_path


def test_every_call_can_cross_the_wire():
    for module in CALL_MODULES:
        importlib.import_module(f"synsift.admin.{module}")
    assert len(CALLS) > 30
    for call in CALLS.values():
        shape = wire.shape_of(call)
        assert call.parameters[0] == "home"
        for kind in (shape.result, *shape.arguments.values()):
            wire._decoder(kind)


def test_no_call_that_a_help_desk_may_make_takes_a_path():
    for module in CALL_MODULES:
        importlib.import_module(f"synsift.admin.{module}")
    for call in (call for call in CALLS.values() if call.access == "reads"):
        shape = wire.shape_of(call)
        for name in shape.arguments.keys() - shape.uploads.keys():
            assert not re.search("path|file|folder", f"{name} {shape.arguments[name]}", re.I), call.name


@pytest.mark.parametrize(
    "host", ["", "-oProxyCommand=id", "a@-b", "-a@b", "a b", "a;id", "$(id)@b", "a\n", "`id`", "mx:22", "a'b"]
)
def test_a_host_is_never_an_option_or_shell_text(host):
    with pytest.raises(InputError, match="no server's name"):
        ssh_command(host, [])


@pytest.mark.parametrize("host", ["mx", "ann@mx.example.org", "ann@corp.example@192.0.2.1", "2001:db8::1"])
def test_the_host_goes_as_typed_after_the_users_own_command(host, monkeypatch):
    monkeypatch.setenv("SYNSIFT_SSH", "'my ssh' -p 2222")
    command = ssh_command(host, ["--home=/a"])
    assert command[:3] + command[-4:] == ["my ssh", "-p", "2222", host, "synsift", "admin", "--home=/a"]


@pytest.mark.parametrize("runs", ['exec "$@"', 'exec sh -c "$*"'])
def test_a_wrapper_may_run_the_command_with_a_shell_or_without(runs, tmp_path, monkeypatch):
    script = f'while [ "$1" != mx ]; do shift; done; shift; {runs}'
    monkeypatch.setenv("SYNSIFT_SSH", shlex.join(["sh", "-c", script, "-"]))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    home, tag = str(tmp_path / "ann's 100%20 ü"), "[spam] $HOME"
    with contextlib.closing(OverSsh("mx", home, {"proxy.subject_tag": tag})) as admin:
        assert (admin.call(about).path, admin.call(current_settings).proxy.subject_tag) == (home, tag)


def test_every_command_takes_ssh_but_those_that_are_the_filter():
    commands = {name: synsift.get_command(None, name) for name in COMMANDS}
    without = {name for name, command in commands.items() if all(p.name != "ssh" for p in command.params)}
    assert without == {"serve", "filter", "demo", "admin"}


def test_what_the_desk_cannot_read_is_named_and_the_rest_is_sent(far, desk, monkeypatch):
    def barring(method, name):
        def barred(path, *given):
            if path.name == name:
                raise PermissionError(errno.EACCES, "Permission denied", str(path))
            return method(path, *given)

        monkeypatch.setattr(Path, method.__name__, barred)

    for name in ("box/1", "box/secret", "box/shut/2"):
        put(desk / name, sample("ham", 400))
    barring(Path.open, "secret"), barring(Path.iterdir, "shut")
    report = far.call(teaching.learn_paths, "ham", ["box"], False)
    assert [one.source for one in report.taught] == ["box/1"]
    assert report.unreadable == [("box/secret", "Permission denied"), ("box/shut", "Permission denied")]
    with pytest.raises(InputError, match="Cannot read box/secret: Permission denied"):
        far.call(teaching.learn_paths, "ham", ["box/secret"], False)


def test_answers_equal_those_given_in_place(far, home, desk):
    here = Site(home.path, {"retrain.enabled": False})
    for function in (about, current_settings, read_status, list_models, folders.watched):
        assert far.call(function) == here.call(function)
    paths = ["big.mbox", "Maildir/", str(desk / "Maildir" / ".Junk")]
    there = list(far.call(judging.classify, paths))
    assert len(there) == 23
    assert there == list(here.call(judging.classify, paths))
    assert list(far.call(judging.explain, paths[2:])) == list(here.call(judging.explain, paths[2:]))
    assert list(far.call(labelled_as, "ham")) == list(here.call(labelled_as, "ham"))


def test_standard_input_and_a_broken_file_name_are_taught(far, home, desk, monkeypatch):
    ham, spam = stored_counts(home)
    put(desk / "caf\udce9.eml", sample("ham", 300))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(sample("ham", 301))))
    report = far.call(teaching.learn_paths, "ham", ["-", "caf\udce9.eml"], False)
    assert [one.source for one in report.taught] == ["-", "caf\\udce9.eml"]
    assert stored_counts(home) == (ham + 2, spam)


def test_checked_mail_and_a_corpus_can_be_read_when_the_callers_files_are_gone(far, home, desk):
    checked = far.call(drops.check_drop, ["big.mbox"]).listed[3]
    write_table(desk / "texts.csv", labelled_texts())
    plan, steps = Plan(protocol="split", calibrated=False, changes={"features.views": ["words"]}), []
    evaluation = far.call(
        evaluations.run_evaluation,
        CorpusSource("texts.csv"),
        plan,
        Workers(1),
        progress=lambda *s: steps.append(s),
    )
    assert len({name for name, _, _ in steps}) > 3
    for name in ("big.mbox", "texts.csv"):
        (desk / name).unlink()
    assert far.call(reading.read_checked, checked.identity).verdict == checked.before
    spam = far.call(comparisons.cell_messages, evaluation.id, 1, "spam", "spam").listed[0]
    later = Site(home.path).call(reading.read_evaluated, evaluation.id, spam.source)
    assert ("spam", later.text) in set(labelled_texts())
    assert spam.source.startswith(f"desk:{desk}/texts.csv")
    assert not any(b"upload-" in path.read_bytes() for path in home.path.glob("evaluations/*"))
    with pytest.raises(InputError, match="not in that evaluation"):
        far.call(reading.read_evaluated, evaluation.id, str(desk / "Maildir" / "cur" / "ü:2,S"))


def test_errors_keep_their_kind_and_their_data(far, home, desk):
    with pytest.raises(InputError, match=r"^gone\.eml does not exist"):
        far.call(teaching.learn_paths, "ham", ["gone.eml"], False)
    with pytest.raises(SettingsError) as refusal:
        far.call(folders.watch, "spam", [str(home.ham)])
    assert refusal.value.about == {"path": str(home.ham)}
    with pytest.raises(SynsiftError, match="no call named"):
        far.run(Request(CALLS["homes.about"]._replace(name="daemon.daemon_state"), {}))
    with pytest.raises(SynsiftError, match="Invalid enum value"):
        far.call(teaching.learn_paths, "eggs", [], False)


def test_a_call_that_waits_holds_up_no_other_and_can_be_cancelled(far, home):

    waits, stop = threading.Event(), threading.Event()

    def progress(step, done, total):
        if step.startswith("Waiting"):
            waits.set()
        if stop.is_set():
            raise Cancelled

    with locked(Versions(home.models).rebuild_lock), ThreadPoolExecutor() as pool:
        rebuild = pool.submit(far.call, training.train, progress=progress)
        assert waits.wait(60)
        assert far.call(list_models).active == 1
        stop.set()
        with pytest.raises(Cancelled):
            rebuild.result(60)


@pytest.mark.parametrize("is_signalled", [False, True])
def test_a_change_outlasts_its_caller_but_not_a_signal(trained, tmp_path, is_signalled):
    home = Home.open(shutil.copytree(trained.path, tmp_path / "home", symlinks=True))
    versions = Versions(home.models)
    with connected(home) as admin, ThreadPoolExecutor() as pool:
        server = admin.link.process
        with locked(versions.rebuild_lock):
            pool.submit(admin.call, training.train)
            wait_until(lambda: is_locked(versions.train_lock))
            if is_signalled:
                server.terminate()
                server.wait(60)
            else:
                server.stdin.close()
        server.wait(60)
    assert versions.active_number() == (1 if is_signalled else 2)


def test_a_worker_that_ignores_a_cancel_is_ended(home, tmp_path):
    os.mkfifo(tmp_path / "silent")
    with contextlib.closing(client.served_here(home.path, {}, tmp_path, patience=0.1)) as worker:
        worker.call(about)
        started = time.monotonic()

        def progress(step, done, total):
            if time.monotonic() > started + 0.3:
                raise Cancelled

        with pytest.raises(Cancelled):
            worker.call(teaching.learn_paths, "ham", [str(tmp_path / "silent")], False, progress=progress)
        assert worker.link.process.returncode < 0
        assert worker.call(about).path == str(home.path)


def test_a_read_only_server_changes_nothing_and_leaves_nothing(home, desk, monkeypatch):
    (scratch := desk / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    before = stored_counts(home), saved_values(home)
    with connected(home, "--read-only", before=["sh", "-c", 'echo Welcome; exec "$@"', "-"]) as admin:
        assert admin.call(drops.check_drop, ["big.mbox"]).counts.total() == 20
        assert not list(scratch.glob("*/upload*"))
        for arguments in ((drops.teach_drop, "spam", ["big.mbox"]), (change_settings, {"history.days": 3})):
            with pytest.raises(SynsiftError, match="read-only"):
                admin.call(*arguments)
        children = psutil.Process(admin.link.process.pid).children()
    assert (stored_counts(home), saved_values(home)) == before
    assert list(scratch.iterdir()) == []
    assert [child.is_running() for child in children] == [False]


def test_a_help_desk_rebuilds_no_model_and_never_sees_the_border(trained, desk):
    home = Home.open(shutil.copytree(trained.path, desk / "home", symlinks=True))
    outdate(home)
    message = put(desk / "offer.eml", sample("spam", 900))
    save_settings(home, {"milter.border": (border := "0123456789abcdef0123")})
    with connected(home, "--read-only") as admin:
        for call in (judging.classify, judging.explain, drops.check_drop):
            found = admin.call(call, [str(message)])
            assert "'spam'" in repr(found if call is drops.check_drop else list(found))
        answers = [admin.call(call) for call in (about, current_settings, attending.look)]
        answers.append(admin.call(lines_for, "postfix-milter"))
        home.settings_file.write_text("broken")
        answers.append(admin.call(attending.look))
    assert all("hiddenXXX" in repr(one) and border not in repr(one) for one in answers)
    assert Versions(home.models).numbers() == [1]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo 'synsift: not found' >&2; exit 127", "did not start. synsift: not found"),
        ("""echo 'synsift admin {"version": "9.9"}'; cat >/dev/null""", "server has Synsift 9.9"),
    ],
)
def test_a_server_that_cannot_be_used_is_explained(script, said):
    with contextlib.closing(Remote(["sh", "-c", script])) as admin, pytest.raises(SynsiftError, match=said):
        admin.call(about)


def test_the_next_call_replaces_a_server_that_has_gone(far, home):
    far.link.process.terminate()
    wait_until(lambda: far.link.failure)
    assert far.call(about).path == str(home.path)


def test_an_upload_stays_in_its_folder_and_leaves_the_disk_room(tmp_path, monkeypatch):
    upload = uploads.Upload(tmp_path / "upload", {})
    with pytest.raises(SynsiftError, match="no file can have"):
        upload.add(wire.Piece(1, [b"..", b"out"], b"x", 0))
    with pytest.raises(InputError, match="was not sent"):
        upload.path_of(str(tmp_path))
    monkeypatch.setattr(uploads, "FREE_BYTES_LEFT", 2**62)
    with pytest.raises(InputError, match="no room"):
        upload.add(wire.Piece(1, [b"in"], b"x", 0))


def test_looking_again_loads_no_model(home, monkeypatch):
    attending.look(home)
    monkeypatch.setattr(Judge, "_load_model", lambda *_, **__: pytest.fail("it was loaded again"))
    assert attending.look(home).status.model.number == 1


def test_a_home_travels_as_a_backup_and_is_reported_on_and_erased_from_afar(far, tmp_path):
    (tmp_path / "backup").write_bytes(b"".join(far.call(upkeep.backup_pieces)))
    with connected(other := Home.open(tmp_path / "other")) as admin:
        assert admin.call(upkeep.restore_would_replace) == ""
        restored = admin.call(upkeep.restore_backup, [str(tmp_path / "backup")], False)
        assert restored.ham and (restored.ham, restored.spam) == stored_counts(other)
        scanned(other, [sample("ham", 1)], ["ann@example.net"])
        assert admin.call(upkeep.live_report, 0).users[0].name == "ann@example.net"
        assert admin.call(upkeep.erase_person, "ann@example.net").entries == 1


def test_a_second_attempt_waits_for_the_first_and_an_erasure_leaves_no_answer(tmp_path):
    home, token = Home.open(tmp_path), uuid.uuid4()
    with contextlib.ExitStack() as first_attempt:
        first = Receipt(home, token)
        assert first_attempt.enter_context(first.held(pytest.fail)) is None

        def finish():
            first.keep(b"from ann@example.net")
            first_attempt.close()

        with Receipt(home, token).held(finish) as answer:
            assert answer == b"from ann@example.net"
    Site(tmp_path).call(upkeep.erase_person, "ann@example.net")
    assert not list(tmp_path.glob("run/receipt*"))


def test_an_erasure_finds_a_person_in_an_uploaded_corpus(far, home, desk):
    ham = samples("ham", 12, 100)
    ham[0] = b"Cc: Cy <cy@example.net>\n" + ham[0] + b"\nRegards\ndi@example.net\n"
    with (desk / "ham.mbox").open("wb") as box:
        write_mbox(box, ham)
    plan = Plan(protocol="split", calibrated=False, changes={"features.views": ["words"]})
    far.call(
        evaluations.run_evaluation, CorpusSource(ham=("ham.mbox",), spam=("big.mbox",)), plan, Workers(1)
    )
    plans = [far.call(upkeep.plan_erasure, f"{name}@example.net") for name in ("cy", "di", "i")]
    assert [one.saved_runs for one in plans] == [1, 1, 0]


def test_what_a_killed_server_left_is_removed_and_a_running_ones_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(uploads.tempfile, "tempdir", str(tmp_path))
    with uploads.scratch_folder() as running:
        put(running / "checked" / "mail", sample("ham", 1))
        left = shutil.copytree(running, tmp_path / "synsift-admin-killed")
        for folder in (running, left):
            os.utime(folder, (0, 0))
        with uploads.scratch_folder():
            assert running.exists() and not left.exists()
