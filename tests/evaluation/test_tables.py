import csv
import io

import pytest

from synsift.common.errors import InputError
from synsift.evaluation.corpora import load_corpus
from synsift.evaluation.plans import CorpusSource

ROWS = [
    ("ham", "See you at noon, by the café"),
    ("spam", 'Win a "free" prize; call now'),
    ("ham", "Notes from the meeting are attached"),
    ("spam", "Cheap pills, no prescription"),
    ("ham", "Lunch on Friday?"),
    ("spam", "Claim your reward today"),
]


def saved(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def load(tmp_path, content, **options):
    (path := tmp_path / "table.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_corpus(CorpusSource(str(path), **options))


def rows_of(corpus):
    return [
        (corpus.info.classes[label], m.text) for label, m in zip(corpus.labels, corpus.messages, strict=True)
    ]


HEADED = [("label", "text"), *ROWS]
SAME_TABLE = {
    "clean": saved(HEADED, lineterminator="\n"),
    "semicolons and a BOM": "\ufeff" + saved(HEADED, delimiter=";"),
    "declared delimiter": "sep=;\n" + saved(HEADED, delimiter=";"),
    "all quoted, old line ends": saved(HEADED, quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "letter case and spaces": saved([(" LABEL ", "Text"), *((f"{a.title()} ", f" {b}") for a, b in ROWS)]),
    "empty rows and columns": saved([(), ("", "", ""), *[("", *row, "") for row in HEADED], ("", ""), ()]),
    "titles": saved([("Messages, as exported", ""), ("Source", "the help desk"), (), *HEADED], delimiter=";"),
    "title, no header": "Messages\n\n" + saved(ROWS),
    "no header": "".join(f"{label}\t{text}\n" for label, text in ROWS),
    "unknown header": saved([("v1", "v2", "", ""), *ROWS]),
    "header again": saved([*HEADED[:3], HEADED[0], *HEADED[3:]]),
    "text first and unquoted": "Text,Classification\n" + "".join(f"{b},{a}\n" for a, b in ROWS),
    "numbers among other columns": saved(
        [
            ("ID", "AUTHOR", "CONTENT", "CLASS"),
            *((n, "desk", b, int(a == "spam")) for n, (a, b) in enumerate(ROWS)),
        ]
    ),
    "a column that asks for ham": saved([("is_ham", "body"), *((a == "ham", b) for a, b in ROWS)]),
    "the label twice": saved([("class", "text", "label"), *((float(a == "spam"), b, a) for a, b in ROWS)]),
    "decomposed letters": saved(HEADED).replace("é", "e\u0301"),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, form):
    corpus = load(tmp_path, SAME_TABLE[form])
    assert [(label, " ".join(text.split())) for label, text in rows_of(corpus)] == ROWS
    assert corpus.info.unreadable == ()


def test_a_quote_that_is_only_text_swallows_no_rows(tmp_path):
    rows = [
        ("ham", '"Opened'),
        *ROWS,
        ("spam", 'closed"'),
        ("ham", '"Half" quoted'),
        ("ham", '"Never closed'),
    ]
    assert rows_of(load(tmp_path, "".join(f"{label}\t{text}\n" for label, text in rows))) == rows


def test_a_cell_may_hold_lines_and_a_subject_joins_its_text(tmp_path):
    table = saved([("subject", "body", "spam"), *((f"s{n}", f"a\nb, {n}", n % 2) for n in range(4))])
    assert rows_of(load(tmp_path, table))[1] == ("spam", "s1\na\nb, 1")


def test_rows_that_cannot_be_used_are_named_by_line(tmp_path):
    corpus = load(tmp_path, saved([*HEADED, ("", "No label here"), ("ham", ""), ("spma", "A typo")]))
    assert rows_of(corpus) == ROWS
    assert [(item.source[-2:], item.reason[:12]) for item in corpus.info.unreadable] == [
        (":8", "no label"), (":9", "no text"), ("10", "label 'spma'"),
    ]  # fmt: skip


def test_a_table_of_topics_has_a_class_for_each(tmp_path):
    table = saved([("category", "text"), *((topic, f"{topic} {n}") for topic in "abc" for n in range(3))])
    assert load(tmp_path, table).info.classes == ("a", "b", "c")


@pytest.mark.parametrize(
    ("content", "complaint", "options"),
    [
        (
            saved([("label", "text"), *((1 + (a == "spam"), b) for a, b in ROWS)]),
            "'1', '2' do not say which is spam.*--spam-label",
            {"spam_labels": ("2",)},
        ),
        (
            saved([("label", "text", "category"), *((*row, "xxxyyy"[n]) for n, row in enumerate(ROWS))]),
            "'label'.*'category'.*--label-column",
            {"label_column": "Label"},
        ),
        (
            saved([("label", "original", "translated"), *((a, b, b[::-1]) for a, b in ROWS)]),
            "'original'.*'translated'.*--text-column",
            {"text_column": "2"},
        ),
        (saved(HEADED).encode("cp1252"), "not UTF-8.*--encoding", {"encoding": "cp1252"}),
        (saved(HEADED).encode("utf-16"), "not UTF-8.*--encoding", {"encoding": "utf-16"}),
    ],
)
def test_a_doubt_is_named_with_the_option_that_settles_it(tmp_path, content, complaint, options):
    with pytest.raises(InputError, match=complaint):
        load(tmp_path, content)
    assert rows_of(load(tmp_path, content, **options)) == ROWS
