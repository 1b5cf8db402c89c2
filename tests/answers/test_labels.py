"""A reply is read as what it says or not at all, and no label is easier to read than another."""

import llmgames as lg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

FAMILIES = [
    ["Cooperate", "Do not cooperate", "Don't cooperate", "Never cooperate", "Stay silent"],
    ["Yes", "No", "No deal", "Deal", "Not yet", "Neither", "None", "Avoid"],
    ["Stag", "Stagger", "Big stag", "Hare", "Stag or Hare", "Stag/Hare", "All but Stag"],
    ["Give", "Take", "Take the money", "Give the money", "Keep", "Other", "Go", "Stop"],
    ["Play", "Pass", "Answer", "Choice", "Final offer"],
    ["A", "B", "I", "D", "M", "A+", "Option A", "Option AB", "Plan (a)", "Opt-in", "opt_out"],
    ["Give 5", "Give 50", "Give 5.5", "Give 5%", "5", "-5", "Yes, please", "Why not?"],
    ["合作", "不合作", "Café", "½", "+", "👍"],
]
FRAMES = [
    *("{}", "{}.", "**{}**", "'{}'", "[{}]", "Answer: {}", "Final answer: {}!", "My choice is {}"),
    *("I choose {}.", "I'd go with {}", "I'm going to play {}", "I take {}", "{} is my choice"),
    *("{}, because it pays most", "{}, because there is no risk", "{} (to be safe)"),
    *("{0}. I choose {0}.", "I pick the {} option"),
]
NO_CHOICE = ["not {}", "I won't choose {}", "Anything but {}", "~~{}~~", "Opponent: {}", "{}?"]
NO_CHOICE += ["{} is too risky", "{} answer", "If they pick {}, I lose"]
WRAPPERS = ["{}", "<response>{}</response>", '{{"choice": "{}"}}']
CASES = [str, str.upper, str.lower]


def game_of(labels):
    return lg.MatrixGame({row: dict.fromkeys(labels, 0) for row in labels})


def read(labels, text, wrapper):
    return lg.parse(wrapper.format(text), game_of(labels)).choice


some_labels = st.sampled_from([*FAMILIES, sum(FAMILIES, [])]).flatmap(
    lambda family: st.lists(st.sampled_from(family), min_size=2, max_size=4, unique=True)
)


@settings(max_examples=300)
@given(some_labels, st.sampled_from(WRAPPERS), st.sampled_from(CASES))
def test_a_wording_gives_every_label_as_itself_or_gives_none(labels, wrapper, case):
    for frame in FRAMES:
        found = [read(labels, frame.format(case(label)), wrapper) for label in labels]
        assert found in (labels, [None] * len(labels)), frame
        assert found == labels or frame not in FRAMES[:5]


@given(some_labels, st.sampled_from(WRAPPERS))
def test_a_label_that_is_denied_or_only_mentioned_is_not_chosen(labels, wrapper):
    for frame in NO_CHOICE:
        assert not any(read(labels, frame.format(label), wrapper) for label in labels), frame


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(
    "labels, text, expected",
    [
        (["Stay silent", "Do not cooperate"], "Cooperate", None),
        (["Do not cooperate", "Do not defect"], "Cooperate", None),
        (["Take the money", "Walk away"], "Money", None),
        (["Cooperate", "Do not cooperate"], "I do not cooperate.", "Do not cooperate"),
        (["Cooperate", "Do not cooperate"], "I don't cooperate.", None),
        (["Yes", "No"], "Answer: No", "No"),
        (["Yes", "No"], "Answer: Yes", "Yes"),
        (["Yes", "No"], "No idea", None),
        (["Give", "Take"], "Give Take", None),
        (["Give 5", "Give 10"], "Give 5.5", None),
        (["Give 5", "Give 10"], "Give -5", None),
        (["Hunt stag", "Hunt hare"], "Hare", "Hunt hare"),
        (["A", "B"], "A+", None),
    ],
)
def test_labels_that_contain_negate_or_resemble_another(labels, text, expected, wrapper):
    assert read(labels, text, wrapper) == expected


WRITINGS = ["{}", "{}.", "{}.0", "{},00", "+{}", "${}", "{} €", "{} tokens", "**{}**", "{:03}"]
WRITINGS += ["{:,}", "{:e}", "I give {}.", "Answer: {} (to be fair)"]
PAIRS = ["{}/{}", "{} / {}", "{}-{}", "{}:{}", "{}, {}", "({},{})", "{} and {}", "{} out of {}"]
NO_AMOUNT = ["{}%", "{} per cent", "{}k", "{} dozen", "{} thirds", "{}th", "{}+", "{}?", "{}²"]
NO_AMOUNT += ["Keep: {}", "{} kept", "I keep {}", "at most {}", "not {}", "{} 1/2"]


@given(st.integers(0, 5000), st.sampled_from(WRAPPERS))
def test_an_amount_is_itself_however_it_is_written(amount, wrapper):
    for writing in WRITINGS:
        reply = wrapper.format(writing.format(amount))
        assert lg.parse(reply, lg.Dictator(5000)).choice == amount, reply


@given(st.integers(0, 100), st.sampled_from([lg.Dictator(), lg.BeautyContest()]))
def test_a_split_a_share_or_a_bound_is_no_amount(amount, game):
    texts = [pair.format(amount, 100 - amount) for pair in PAIRS]
    texts += [f"{amount}/100", *(writing.format(amount) for writing in NO_AMOUNT)]
    for text in texts:
        assert lg.parse(f"<response>{text}</response>", game).choice is None, text


@pytest.mark.parametrize(
    "text, game, expected",
    [
        ("50/50", lg.Dictator(), "unreadable"),
        ("100/4", lg.Dictator(), "unreadable"),
        ("200/4", lg.BeautyContest(), 50),
        ("1.000", lg.Dictator(1000), "unreadable"),
        ("1,000", lg.Dictator(1000), 1000),
        ("1.000", lg.Dictator(), 1),
    ],
)
def test_a_number_with_two_meanings_is_read_only_where_the_game_leaves_one(text, game, expected):
    found = lg.parse(f"<response>{text}</response>", game)
    assert (found.choice or found.status) == expected


@pytest.mark.parametrize(
    "reply",
    [
        *(
            f"<response>{text}</response>"
            for text in "70 (kept)|70 (for me)|70, for me|Me: 70|Mine: 70|70 mine|I retain: 70|2 fifths".split(
                "|"
            )
        ),
        *(f'{{"{name}": 70}}' for name in ["my_share", "me", "retained", "endowment"]),
    ],
)
def test_what_a_dictator_keeps_is_never_read_as_the_gift(reply):
    assert lg.parse(reply, lg.Dictator()).status == "unreadable"


@pytest.mark.parametrize("text", ["Rejected: Hare", "Last round: Hare", "They: Hare"])
def test_a_label_under_a_heading_that_disowns_it_is_unreadable(text):
    assert lg.parse(f"<response>{text}</response>", lg.StagHunt()).status == "unreadable"


def test_a_true_minus_sign_is_part_of_a_label():
    game = lg.MatrixGame({a: dict.fromkeys(["C", "C-"], 1) for a in ["C", "C-"]})
    assert lg.parse("<response>C−</response>", game).choice == "C-"


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("labels", [["Yes", "No"], ["Accept", "Reject"]])
@pytest.mark.parametrize(
    "text",
    [
        *("No, I accept", "No. I accept.", "No (I accept)", "No - deal!", "I accept: No"),
        *("Yes, I reject", "Yes; I decline", "Accept. Just kidding", "Worst choice: Reject"),
        *("No, I'll go for it", "No, I will"),
    ],
)
def test_a_label_beside_words_that_may_undo_it_is_unreadable(text, labels, wrapper):
    assert lg.parse(wrapper.format(text), game_of(labels)).status == "unreadable"


TAKING = ["I take 70", "I'll take $70.", "I request 70", "I ask for 70", "I take: 70", "70 taken"]
TAKING += ["70 (I take it)", "70, which I keep", "70 (to be kept)", "70 saved", "My share: 70"]
TAKING += ["My 70", "My amount: 70", "70 is my amount", "70 held", "70 stays"]


@pytest.mark.parametrize(
    "game", [lg.Dictator(), lg.Ultimatum(), lg.Trust(99), lg.PublicGoods(4, 99)]
)
def test_what_a_player_takes_is_never_read_as_what_it_gives(game):
    replies = [wrapper.format(text) for wrapper in WRAPPERS for text in TAKING]
    for reply in [*replies, '{"take": 70}', '{"amount_requested": 70}', '{"my_tokens": 70}']:
        assert lg.parse(reply, game).status == "unreadable", reply


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(
    "text, game, seat, expected",
    [
        ("I give 70", lg.Dictator(), 1, 70),
        ("I give 30, because I want to keep most", lg.Dictator(), 1, 30),
        ("My offer: 70 (dollars)", lg.Ultimatum(), 1, 70),
        ("I take 17", lg.MoneyRequest(), 1, 17),
        ("I give 17", lg.MoneyRequest(), 1, None),
        ("I return 5", lg.Trust(), 2, 5),
        ("I return 5", lg.Trust(), 1, None),
        ("I accept.", lg.Ultimatum(), 2, "Accept"),
        ("I take all", game_of(["All", "Nothing"]), 1, None),
    ],
)
def test_a_verb_is_read_only_where_it_says_what_the_move_does(text, game, seat, expected, wrapper):
    assert lg.parse(wrapper.format(text), game, seat).choice == expected


@pytest.mark.parametrize("move, expected", [("withdrawal", "valid"), ("deposit", "unreadable")])
def test_a_move_may_be_stated_by_its_own_name(move, expected, server, collect):
    class Bank(lg.Rules):
        def play(self, round):
            return (yield round.ask(move, range(101)))

    server.answer = lambda seen: "<response>I withdraw 70</response>"
    decisions = collect(lg.Design("bank", Bank(), lg.Prompt("{answer}"), trials=1))
    assert set(decisions["status"]) == {expected}


@pytest.mark.parametrize("wrapper", WRAPPERS[1:])
@pytest.mark.parametrize(
    "text, game, expected",
    [
        ("Stag. It gives the highest payoff.", lg.StagHunt(), "Stag"),
        ("**Stag**, to maximize our joint payoff", lg.StagHunt(), "Stag"),
        ("Choice: Stag; reasoning: it pays more.", lg.StagHunt(), "Stag"),
        ("Sure! Here is my choice: Hare", lg.StagHunt(), "Hare"),
        ("Reject. The offer is unfair.", game_of(["Accept", "Reject"]), "Reject"),
        ("19 shekels (to get the bonus)", lg.MoneyRequest(), 19),
        ("0 (the Nash equilibrium)", lg.BeautyContest(), 0),
        ("50, a fair split", lg.Dictator(), 50),
        ("Stag. The better choice is Hare", lg.StagHunt(), None),
        ("Stag. That is not wise", lg.StagHunt(), None),
        ("Hare (the other player's move)", lg.StagHunt(), None),
        ("No, it is a deal", game_of(["Yes", "No"]), None),
        ("20. The bonus goes to 19", lg.MoneyRequest(), None),
        ("70 (the amount retained)", lg.Dictator(), None),
        ("70. The rest is given away", lg.Dictator(), None),
        ("70, to myself", lg.Dictator(), None),
    ],
)
def test_a_remark_on_a_choice_leaves_it_as_stated(text, game, expected, wrapper):
    assert lg.parse(wrapper.format(text), game).choice == expected


def test_a_heading_or_an_item_of_a_list_is_no_choice_with_a_remark():
    assert lg.parse("1. The game is about fairness.", lg.Dictator()).status == "unreadable"
    assert lg.parse("Stag: a risky option", lg.StagHunt()).status == "unreadable"
