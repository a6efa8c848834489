"""The dialogues of consult and consultr, against figures worked by hand."""

import io
import re
import struct

import numpy as np
import pytest
from support import DATA, copy_stem

from treewright.classic import c45_rules_command, consult, consultr
from treewright.classic.dialogue import Span, share_below

NAMES = "a, b, c.\nid: ignore.\ncolour: red, green, dark blue.\nsize: continuous.\n"


def node(kind, label, sizes, estimate, *test):
    layout = f"<hhff3f{['', 'hh', 'hhfff'][kind]}"
    return struct.pack(layout, kind, label, sum(sizes), estimate, *sizes, *test)


TREE = b"\n" + b"".join(
    [
        node(1, 0, (10, 6, 4), 4, 1, 3),
        node(2, 0, (10, 5, 0), 3, 2, 2, 10, 8, 14),
        node(0, 0, (10, 0, 0), 2),
        node(0, 1, (0, 5, 0), 0),
        node(0, 2, (0, 1, 4), 1),
        node(0, 0, (0, 0, 0), 0),
    ]
)
# colour = red and size > 10 gives b with an error of 0.2; colour = green gives c with none; the default is a.
RULES = struct.pack(
    "<hh h hhhfh hhhfh hf h hhhfh hf", 2, 0, 2, 1, 1, 3, 0, 1, 2, 2, 2, 10, 2, 1, 0.2, 1, 1, 1, 3, 0, 2, 2, 0
)


@pytest.fixture
def talk(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "DF.names").write_text(NAMES)
    (tmp_path / "DF.tree").write_bytes(TREE)
    (tmp_path / "DF.rules").write_bytes(RULES)

    def run(program, replies, *flags):
        monkeypatch.setattr("sys.stdin", io.StringIO(replies.replace("|", "\n") + "\n"))
        program.main(flags)
        return capsys.readouterr().out

    return run


def decisions(transcript):
    return re.findall(r"Decision:\n((?:\t.*\n)+)", transcript)


@pytest.mark.parametrize(
    ("replies", "decision"),
    [
        ("red|20", "\tb\n"),
        ("red|8", "\ta  CF = 1.00  [ 0.80 - 1.00 ]\n"),
        ("green", "\tc  CF = 0.80  [ 0.80 - 1.00 ]\n\tb  CF = 0.20  [ 0.00 - 0.20 ]\n"),
        ("dark  blue", "\ta  CF = 1.00  [ 0.00 - 1.00 ]\n"),
        ("red|9", "\ta  CF = 0.75  [ 0.60 - 0.75 ]\n\tb  CF = 0.25  [ 0.25 - 0.40 ]\n"),
        ("red|0 - 42", "\tb  CF = 0.75  [ 0.75 - 0.80 ]\n\ta  CF = 0.25  [ 0.20 - 0.25 ]\n"),
        ("?|", "\ta  CF = 0.50  [ 0.40 - 0.55 ]\n\tb  CF = 0.30  [ 0.25 - 0.40 ]\n\tc  CF = 0.20  [ 0.20 - 0.35 ]\n"),
        (
            "red:0.6|14",
            "\tb  CF = 0.64  [ 0.60 - 0.84 ]\n\ta  CF = 0.20  [ 0.00 - 0.24 ]\n\tc  CF = 0.16  [ 0.16 - 0.40 ]\n",
        ),
    ],
)
def test_consult_divides_a_case_among_the_leaves(talk, replies, decision):
    assert decisions(talk(consult, f"{replies}|q")) == [decision]


@pytest.mark.parametrize(
    ("replies", "decision"),
    [
        ("red|11", "\tb  CF = 0.80\n"),
        ("red|10", "\ta (default class)\n"),
        ("red|5-25", "\tb  CF = 0.60\n"),
        ("green", "\tc\n"),
        ("red:0.4, green:0.6", "\tc  CF = 0.60\n"),
        ("?", "\ta (default class)\n"),
    ],
)
def test_consultr_gives_the_first_rule_that_is_strong_enough(talk, replies, decision):
    assert decisions(talk(consultr, f"{replies}|q")) == [decision]


def test_a_retry_offers_the_earlier_answers_and_a_new_case_does_not(talk):
    again = f"\nRetry, new case or quit [r,n,q]: \n{'-' * 43}\n\n"
    assert talk(consultr, "red|11|r||3|n|green|q").partition("-\n")[2] == (
        f"\ncolour: size: \nDecision:\n\tb  CF = 0.80\n{again}"
        f"colour [ red ]: size [ 11 ]: \nDecision:\n\ta (default class)\n{again}"
        "colour: \nDecision:\n\tc\n\nRetry, new case or quit [r,n,q]: "
    )


def test_a_bad_answer_is_asked_for_again(talk):
    transcript = talk(consult, "pink|red:0.7, green:0.7|red:x|red:-1|red|big|5 - 3|1e99|?t|20|x|q")
    assert transcript.count("\tPermissible values are red, green, dark blue\n") == 1
    assert transcript.count("Probability values must sum to 1\n") == 3
    assert transcript.count("Must be a continuous value or range\n") == 3
    assert "Decision Tree:\n\nsize <= 10 [8,14]: a (10.0/2.0)\nsize > 10 [8,14]: b (5.0)\n" in transcript
    assert decisions(transcript) == ["\tb\n"]


def test_the_model_and_a_trace_are_shown_on_request(talk):
    assert "colour = green: c (5.0/1.0)" in (transcript := talk(consult, "red:.5|20|q", "-t", "-v"))
    assert "\tcolour = green: weight 0.25\n" in transcript
    assert "Rule 2:\n    \tcolour = green\n\t->  class c  [100.0%]" in (
        transcript := talk(consultr, "red|0-40|q", "-t", "-v")
    )
    assert "\tRule 1, size > 10: strength 0.75\n" in transcript


@pytest.mark.parametrize("program", [consult, consultr])
@pytest.mark.parametrize(("replies", "prompt"), [("red", "size:"), ("green", "Retry")])
def test_the_end_of_input_ends_the_dialogue(talk, program, replies, prompt):
    with pytest.raises(SystemExit, match=f"the input ended at '{prompt}"):
        talk(program, replies)


@pytest.mark.parametrize(("low", "high"), [(0, 9), (9, 13), (11, 30), (7, 15), (14, 20)])
def test_a_range_gets_the_mean_share_of_its_numbers(low, high):
    shares = np.interp(np.linspace(low, high, 10_001), [8, 10, 14], [1, 0.5, 0])
    assert share_below(Span(low, high), 10, 8, 14) == pytest.approx(shares.mean(), abs=0.001)


@pytest.mark.parametrize(
    ("program", "suffix"), [(consult, ".tree"), (consultr, ".rules"), (c45_rules_command, ".unpruned")]
)
def test_a_file_with_any_byte_changed_works_or_gives_a_message(talk, tmp_path, program, suffix):
    copy_stem(DATA / "edge", "discrete-n", tmp_path)
    whole, messages = (DATA / "discrete-n" / f"discrete-n{suffix}").read_bytes(), []
    for position, byte in ((position, byte) for position in range(len(whole)) for byte in (2, 0xFF)):
        (tmp_path / f"discrete-n{suffix}").write_bytes(whole[:position] + bytes([byte]) + whole[position + 1 :])
        try:
            talk(program, "?|?|?|q", "-fdiscrete-n")
        except SystemExit as ending:
            messages.append(ending.code)
    assert len(messages) > len(whole) / 2
    assert all(re.search("Cannot read|not those that", message) for message in messages)
