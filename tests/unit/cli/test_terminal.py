"""Users' text stays text: on a terminal, in a pasted command, in a spreadsheet and in JSON."""

import io
import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devtools.simulation.timeline import at
from runreceipt.cli.commands.export import cell
from runreceipt.cli.output.listing import as_json
from runreceipt.cli.terminal import Span, Terminal, clip, table, width
from runreceipt.views.text import shell_word, visible
from tests.support.screen import HOSTILE, Screen, session_at


def plain(lines):
    return [Terminal(io.StringIO()).render(line) for line in lines]


@given(st.text())
def test_nothing_invisible_is_printed(text):
    assert visible(text).isprintable()
    assert as_json(text).isprintable() and json.loads(as_json(text)) == text


def test_escapes_are_spelt_out_and_letters_are_kept():
    assert visible("é 漢 \x1b[2J\x9b\u202e\r\n") == r"é 漢 \x1b[2J\x9b\u202e\r\n"
    assert as_json("é\x9b") == r'"é\u009b"'


@pytest.mark.parametrize(
    ("stream", "env", "expected"),
    [
        (Screen, {}, "\x1b[31ma\\x1b\x1b[0m"),
        (Screen, {"NO_COLOR": ""}, "\x1b[31ma\\x1b\x1b[0m"),
        (Screen, {"NO_COLOR": "1"}, r"a\x1b"),
        (Screen, {"TERM": "dumb"}, r"a\x1b"),
        (io.StringIO, {}, r"a\x1b"),
    ],
)
def test_colour_is_for_terminals_that_want_it(monkeypatch, stream, env, expected):
    for name, value in ({"TERM": "xterm", "NO_COLOR": ""} | env).items():
        monkeypatch.setenv(name, value)
    assert Terminal(stream()).render(Span("a\x1b", "red")) == expected


def test_a_table_aligns_wide_letters_and_fills_empty_cells():
    assert plain(table(["KEY", "RUN"], [["漢字", "a"], ["e\u0301\n", ""]])) == [
        "KEY    RUN",
        "漢字   a",
        "e\u0301\\n    -",
    ]


@given(st.lists(st.text("ab漢\x1b", max_size=8), max_size=4), st.integers(3, 20))
def test_a_clipped_line_fits_and_is_the_start_of_the_whole(parts, room):
    whole, (line,) = visible("".join(parts)), plain([clip([Span(part) for part in parts], room)])
    assert width(line) <= room
    assert line == whole if width(whole) <= room else line.endswith("...") and whole.startswith(line[:-3])


def test_a_shell_reads_back_each_quoted_word():
    words = [HOSTILE, "", " ", "it's", "$HOME", "`id`", "a;b", "*", "~", "!!", "=ls", "\\", "#", "{a,b}", "a\tb'\\!é"]
    command = " ".join(map(shell_word, words))
    assert command.isprintable()
    done = subprocess.run(["bash", "-c", rf"printf '%s\0' {command}"], capture_output=True, check=True)
    assert done.stdout.decode().split("\0")[:-1] == words


def test_a_suggested_command_keeps_the_cluster_and_drops_the_token():
    session = session_at(at("18:00:00"), "--context", "eu prod", "--token=secret")
    assert (
        session.command("receipts", "resolve", "--reason", "a b", namespace="news", last=("-key", "happened"))
        == "kubectl receipts resolve --reason 'a b' -n news '--context=eu prod' -- -key happened"
    )


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *((text, f"'{text}") for text in ("=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\uff1d1")),
        ("\t=1", r"\t=1"),
        ("a\r\n=1", r"a\r\n=1"),
        ("a=1", "a=1"),
        (-1, "-1"),
        (None, ""),
        (False, "false"),
        (at("18:00:00"), "2026-12-24T18:00:00Z"),
    ],
)
def test_a_csv_cell_is_never_a_formula(value, expected):
    assert cell(value) == expected
