import socket

from PySide6.QtWidgets import QApplication

from support.dovecot import PASSWORD, Account, dovecot
from support.gui import click, drop, files, opened, type_into, wait
from support.teaching import put, samples
from synsift.admin.daemon import stop_daemon
from synsift.demo.receiver import Receiver
from synsift.mail.headers import our_verdict
from synsift.mail.imap.logins import Logins
from synsift.settings import Home, load_settings


def test_from_an_empty_home_to_a_tagged_test_message(qapp, tmp_path):
    home = Home.open(tmp_path / "home")
    for label in ("ham", "spam"):
        for number, raw in enumerate(samples(label, 12)):
            put(tmp_path / label / f"{number}.eml", raw)
    with socket.create_server(("127.0.0.1", 0)) as free:
        listen = f"127.0.0.1:{free.getsockname()[1]}"
    with Receiver("smtp") as receiver, opened(home, overrides={"proxy.workers": 1}) as window:
        assert window.current == "setup"
        page = window.pages["setup"]
        wait(lambda: "10 more ham and 10 more spam" in page.taught.text())
        page.keep_watching.setChecked(True)
        for label in ("ham", "spam"):
            drop(page.targets[label], files(tmp_path / label))
        wait(lambda: "12 ham and 12 spam. Model" in page.taught.text())
        assert load_settings(home).watch.spam == (str(tmp_path / "spam"),)

        click(page.next)
        type_into(page.form.fields["proxy.relay"].editor, "nowhere")
        assert not page.next.isEnabled()
        assert "nowhere" in page.problem.text()
        type_into(page.form.fields["proxy.relay"].editor, receiver.address)
        page.form.fields["proxy.listen"].editor.setPlainText(listen)
        click(page.next)
        wait(lambda: page.step == 2 and page.text.toPlainText())
        click(page.copy)
        assert receiver.address in QApplication.clipboard().text()
        assert listen.partition(":")[2] in QApplication.clipboard().text()

        click(page.next)
        try:
            click(page.send)
            wait(page.send.isEnabled)
            assert page.outcome.title.text() == "It works", page.outcome.text.text()
            assert our_verdict(receiver.next_message()) == "spam"
            click(page.next)
            wait(lambda: window.current == "overview" and window.state.text() == "Filtering")
        finally:
            stop_daemon(home)


def test_the_first_run_learns_from_a_mail_account(qapp, home):
    with dovecot() as server, opened(home) as window:
        account, page = Account(server), window.pages["setup"]
        account.put("INBOX", samples("ham", 12))
        account.put("Nope", samples("spam", 11))
        (home.path / "imap-ca.pem").write_bytes((server.folder / "ca.pem").read_bytes())
        click(page.from_account)
        dialog = page.account
        dialog.server.setText(f"localhost:{server.tls_port}")
        dialog.user.setText(account.user)
        dialog.password.setText("mistyped")
        dialog.keep.setChecked(True)
        click(dialog.go)
        wait(lambda: "refused the password" in dialog.said.text())
        dialog.password.setText(PASSWORD)
        click(dialog.go)
        wait(lambda: "12 ham and 11 spam. Model" in page.taught.text() and load_settings(home).watch.spam)
        assert not dialog.isVisible() and not dialog.password.text()
    assert load_settings(home).watch.spam == (account.url(),)
    assert Logins(home.path).password(f"{account.user}@localhost") == PASSWORD
    assert "sécret" not in home.settings_file.read_text()


def test_stopped_unreachable_and_untrained_each_lead_to_the_next_step(qapp, tmp_path):
    home = Home.open(tmp_path / "home")
    with socket.socket() as deaf, Receiver("smtp") as receiver:
        deaf.bind(("127.0.0.1", 0))
        home.settings_file.write_text(
            f'[proxy]\nworkers = 1\nlisten = "127.0.0.1:0"\nrelay = "127.0.0.1:{deaf.getsockname()[1]}"\n'
        )
        with opened(home) as window:
            page = window.pages["overview"]
            assert page.switch.text() == "Start the filter"
            try:
                click(page.switch)
                wait(lambda: page.headline.text() == "Mail is being deferred")
                click(page.remedy)
                settings = window.pages["settings"]
                type_into(settings.form.fields["proxy.relay"].editor, receiver.address)
                click(settings.bar.save)
                window.go_to("overview")
                wait(lambda: "10 more ham" in page.advice.text())
                click(page.remedy)
                assert window.current == "teach"
            finally:
                stop_daemon(home)
