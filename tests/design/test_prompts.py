from collections import Counter

import llmgames as lg
import pytest
from examples import ROOT, hunt_design, request_design
from hypothesis import given
from hypothesis import strategies as st
from IPython.core.formatters import DisplayFormatter


def shown(template, **factors):
    design = request_design(
        prompt=lg.Prompt(template), factors={k: [v] for k, v in factors.items()}
    )
    return design.messages()[-1]["content"]


@pytest.mark.parametrize(
    "template, text",
    [
        ("{MIN_RANGE} to {Max_Range}", "11 to 20"),
        ("{{A, B}} {{min_range}}", "{A, B} {min_range}"),
        ("{{{min_range}}}", "{11}"),
        ('{"a": {"b": {min_range}}}', '{"a": {"b": 11}}'),
        ("\\text{mean} \\frac{a}{b} { x }", "\\text{mean} \\frac{a}{b} { x }"),
    ],
)
def test_placeholders_and_braces(template, text):
    assert shown(template) == text


@given(st.text(st.sampled_from("{}\\ answer") | st.characters(), max_size=30))
def test_filled_text_stays_text(text):
    assert shown("<{x}>", x=text) == f"<{text}>"


@given(st.text("{}ab ", max_size=30))
def test_doubling_every_brace_gives_the_text_back(text):
    assert shown("<" + text.replace("{", "{{").replace("}", "}}") + ">") == f"<{text}>"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_prompt_file_reads_the_same_however_it_was_saved(tmp_path, encoding, end):
    text = "```\n\n-- system \nBe blasé.\n\n----USER\nPick – now.\n--- HISTORY\n{choice}\n```\n"
    (file := tmp_path / "p.txt").write_bytes(text.replace("\n", end).encode(encoding))
    assert lg.Prompt.read(file) == lg.Prompt("Pick – now.", "Be blasé.", "{choice}")


@pytest.mark.parametrize(
    "text, message",
    [
        ("--- SYSTEM\nx\n--- USRE\ny", "line 3.*Did you mean 'USER'"),
        ("--- USER\nx\n--- USER\ny", "line 3.*twice"),
        ("Hello\n--- USER\nx", "line 1.*before the first heading"),
        ("--- SYSTEM\nx", "No user text"),
    ],
)
def test_a_faulty_prompt_file_names_the_line(tmp_path, text, message):
    (file := tmp_path / "p.txt").write_text(text)
    with pytest.raises(lg.InputError, match=message):
        lg.Prompt.read(file)


@pytest.mark.parametrize(
    "options, message",
    [
        (
            {"prompt": lg.Prompt("{oponent}"), "factors": {"opponent": "ab"[:1].split()}},
            "Did you mean 'opponent'",
        ),
        ({"factors": {"mood": ["calm", "angry"]}}, "every level of 'mood' plays the same"),
        ({"factors": {"round": [1, 2]}}, "cannot be called"),
        ({"factors": {"mood": "calm"}}, "must be a list"),
        ({"factors": {"mood": ["a", "a"]}}, "only once"),
        ({"rounds": 3}, "needs {history}"),
        ({"trials": 0}, "whole number"),
        ({"trials": 10**9}, "the limit is"),
        ({"factors": {name: range(1000) for name in "abc"}}, "the limit is"),
        ({"answer": "jsn"}, "Did you mean 'json'"),
        ({"temperature": -1}, "from 0 to 2"),
        ({"prompt": lg.Prompt("{a}", parts={"a": "{a}"})}, "holds itself"),
        ({"prompt": lg.Prompt("{a}", parts={"a": "", "a (rol = x)": "y"})}, "Unknown factor 'rol'"),
    ],
)
def test_a_faulty_design_is_refused_before_any_call(options, message):
    with pytest.raises(lg.InputError, match=message):
        request_design(**options)


def test_a_factor_may_act_through_the_game_the_opponent_or_the_temperature():
    factors = {"hidden": [False, True], "rate": [0.2, 0.8], "heat": [0.2, 1]}
    design = hunt_design(
        factors=factors,
        game=lambda cell: lg.StagHunt(("X", "Y") if cell["hidden"] else None),
        against=lambda cell: lg.Random("Stag", cell["rate"]),
        temperature=lambda cell: cell["heat"],
    )
    assert len(design.cells) == 8


def test_the_two_roles_differ_in_responsibility_alone():
    prompt = lg.Prompt.read(ROOT / "data/prompts/stag_hunt.txt")
    design = lg.Design(
        "d", lg.StagHunt(), prompt, {"condition": ["base"], "role": ["self", "pair"]}, rounds=2
    )
    alone, paired = (str(design.messages(role=role)).split("\\n") for role in ("self", "pair"))
    assert [b for a, b in zip(alone, paired, strict=True) if a != b] == [
        prompt.parts["duty (role = pair)"]
    ]


def surface(*arguments, **options):
    parts = {
        f"{name}: {n}": f"{name}{n}"
        for name, width in zip("abcd", (2, 3, 4, 5), strict=True)
        for n in range(width)
    }
    design = request_design(
        prompt=lg.Prompt("{a}{b}{c}{d}{role}", parts=parts), factors={"role": [1, 2]}
    )
    return design.surface(*arguments, **options)


def test_a_surface_crosses_every_wording_with_every_cell():
    design = surface()
    assert (
        len({design.messages(**cell)[0]["content"] for cell in design.cells}) == 2 * 3 * 4 * 5 * 2
    )


def test_a_sampled_surface_is_balanced_seeded_and_grows_by_adding():
    cells = surface(60).cells
    for name in "abcd":
        counts = Counter(cell[name] for cell in cells).values()
        assert max(counts) - min(counts) <= 2 * 2  # within two wordings, each in two roles
    assert all(cell in cells for cell in surface(24).cells)
    assert cells == surface(60).cells != surface(60, seed=1).cells
    assert len(surface(119).cells) == 238


def test_a_part_for_a_seat_or_a_move_that_is_never_asked_is_pointed_out():
    prompt = lg.Prompt("{task}", parts={"task": "Go.", "task (seat = 2)": "Stay."})
    with pytest.warns(UserWarning, match="seat = 2.*subjects=2"):
        request_design(prompt=prompt)
    with pytest.warns(UserWarning, match="move = bdi"):
        request_design(prompt=lg.Prompt("{a}", parts={"a": "Go.", "a (move = bdi)": "Bid."}))


def test_a_placeholder_may_say_how_its_number_is_written():
    prompt = lg.Prompt(
        "{history} {Multiplier:.2f} {sample:.2F} {x:.1f}", history="{other_choice:.1f}"
    )
    goods = lg.Design("d", lg.PublicGoods(), prompt, rounds=2, history=[(0, 10, 12, 15)])
    assert goods.messages()[0]["content"] == "12.3 1.60 {sample:.2F} {x:.1f}"


def test_a_prompt_can_be_wholly_in_french():
    parts = {
        "answer": "Choisissez {actions}.",
        "or": "ou",
        "whole_range": "un entier de {low} à {high}",
        "so_far": "Jusqu'ici :",
        "who_other": "L'autre",
        "other_moved": "{who} a offert {what}.",
    }
    design = lg.Design("d", lg.Ultimatum(9), lg.Prompt("{this_round}\n{answer}", parts=parts))
    assert [design.messages(seat=seat)[0]["content"] for seat in (1, 2)] == [
        "Choisissez un entier de 0 à 9.",
        "Jusqu'ici :\nL'autre a offert 9.\nChoisissez Accept ou Reject.",
    ]
    with pytest.raises(lg.InputError, match="Unknown placeholder 'pie'"):
        lg.Design("d", lg.Dictator(), lg.Prompt("{answer}", parts={"so_far": "{pie}"}))


def test_a_part_that_the_prompt_uses_itself_replaces_no_phrase():
    prompt = lg.Prompt("{or} {actions} {move}", parts={"or": "Gold.", "move: bold": "Go."})
    assert (
        lg.Design("d", lg.StagHunt(), prompt).messages()[0]["content"] == "Gold. Stag or Hare Go."
    )


def test_a_tie_in_the_beauty_contest_is_told_in_the_prompts_language():
    prompt = lg.Prompt("{history}", history="{winning}", parts={"and": "et"})
    tied = lg.Design(
        "d", lg.BeautyContest(players=3, p=0.5), prompt, rounds=2, history=[(10, 30, 80)]
    )
    assert tied.messages()[0]["content"] == "10 et 30"


def test_a_prompt_shows_in_a_notebook_as_a_few_lines_and_its_text_stays_text():
    parts = {f"tone: v{n}": f"Wording {n}." for n in range(40)}
    prompt = lg.Prompt("{tone}\nPay $1 or $2 in <response> tags.", "Be <b>brief</b>.", parts=parts)
    shown, _ = DisplayFormatter().format(prompt)
    assert shown["text/plain"].splitlines() == [
        "Prompt",
        "  system: Be <b>brief</b>.",
        "  user: {tone}",
        "    Pay $1 or $2 in <response> tags.",
        "  {tone}, 1 of 40 texts: Wording 0.",
    ]
    assert "&lt;response&gt;" in shown["text/html"] and "<b>" not in shown["text/html"]


def test_a_design_shows_its_settings_in_words():
    design = lg.Design("<d>", lg.StagHunt(), lg.Prompt("{rival}"), {"rival": ["<a>", "b"]})
    assert repr(design).splitlines()[2:4] == ["  factor rival: <a>, b", "  cells: 2"]
    assert "<a>" not in design._repr_html_() and "<d>" not in design._repr_html_()


def test_a_part_may_be_tied_to_the_level_that_has_no_label():
    prompt = lg.Prompt(
        "{a}", parts={"a": "Any.", "a (mood = )": "None.", "a (mood = CALM)": "Calm."}
    )
    design = lg.Design("d", lg.StagHunt(), prompt, {"mood": [None, "calm", "angry"]})
    assert [design.messages(**cell)[0]["content"] for cell in design.cells] == [
        "None.",
        "Calm.",
        "Any.",
    ]
