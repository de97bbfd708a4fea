import sys

import pytest
from wcwidth import width

from synsift.cli import output


def test_a_table_lines_up_wide_letters_and_figures(capsys):
    output.print_table([">ID", "Subject", "To"], [[7, "发票", "a"], [120, "\x1b[2Jhi", "b"]], "Mail")
    assert capsys.readouterr().out.splitlines() == [
        "Mail",
        "",
        "  ID   Subject   To",
        " ──────────────────",
        "   7   发票      a",
        " 120   \ufffd[2Jhi    b",
        "",
    ]


@pytest.mark.parametrize("text", ["word " * 30, "x" * 150, "发票" * 40])
def test_only_the_widest_column_is_folded_and_nothing_is_cut(text, capsys, monkeypatch):
    monkeypatch.setattr(output, "line_width", lambda: 40)
    output.print_table(["Setting", "Meaning"], [["proxy.listen", text]])
    lines = capsys.readouterr().out.splitlines()
    assert max(map(width, lines)) < 40
    assert lines[3].startswith(" proxy.listen   ")
    assert "".join(lines[3:]).replace(" ", "") == "proxy.listen" + text.replace(" ", "")


def test_a_terminal_sees_each_step_as_text(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with output.progress_bar() as progress:
        progress("Reading {x}\x1b", 1, 4)
        progress("Saving", 0, 0)
    shown = capsys.readouterr().err
    assert "Reading {x}\ufffd  25%" in shown
    assert "Saving   0%" in shown
