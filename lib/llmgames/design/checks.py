"""The faults of a cell that can be found before any call."""

import warnings
from collections import defaultdict

from .. import limits
from ..answers.stages import BELIEF, MOVE, NOTES, TALK, Talk
from ..errors import InputError
from ..games import rules
from ..games.round import UNNAMED
from ..games.rules import Rules, movers, seen
from ..games.trials import names_in, outcomes, trial_runs
from .condition import Condition, Task
from .view import View


def check(condition: Condition, design: str) -> None:
    check_protocol(condition, design)
    if not condition.suits(condition.answer):
        raise InputError(
            'Probabilities need a finite list of actions and no trace. Use answer="json".'
        )
    views, knowledge = condition.views(), known_when_asked(condition)
    for task, view in views:
        known = knowledge[task.seat, task.stage.name, task.move]
        fault = prompt_fault(condition, task, view, known)
        if fault:
            raise InputError(f"Design {design} {fault}.")
    news = {name for known in knowledge.values() for name in known if known[name]}
    for name in sorted(news):
        if not any(view.needs(name) or view.needs("this_round") for _, view in views):
            warnings.warn(
                f"Design {design} tells a seat {name} before it chooses, but no prompt has "
                f"{{{name}}} or {{this_round}}.",
                stacklevel=4,
            )
    if condition.has(NOTES) and condition.repeated and not any(v.needs(NOTES) for _, v in views):
        raise InputError(f"Design {design} has notes, so its prompt needs {{notes}}.")
    condition.prompt.check_factors(condition.texts)


def known_when_asked(condition: Condition) -> dict[object, dict[str, bool]]:
    """For each kind of task, the names that its seat may know, and whether they are news to it."""
    found: dict[object, dict[str, bool]] = defaultdict(dict)
    for run in condition.runs:
        for task, turn in condition.tasks_in(run):
            known = found[task.seat, task.stage.name, task.move]
            for fact in run.facts.get(task.seat, ()):
                if fact.turn <= turn:
                    known[fact.name.lower()] = fact.source != "chosen"
            for question, choices in run.turns[:turn]:
                if not question.move and seen(run.rules, choices, task.seat).keys() - {task.seat}:
                    known["this_round"] = True
    return found


def prompt_fault(condition: Condition, task: Task, view: View, known: dict[str, bool]) -> str:
    if condition.has_past and not view.needs("history"):
        return "is repeated, so its prompt needs {history}"
    news = [name for name in known if known[name]]
    talked = condition.has(TALK) and task.stage.name == MOVE
    if (talked or "this_round" in news) and not view.needs("this_round"):
        return "has talk or turns, so its prompt needs {this_round}"
    if news and task.move and not any(map(view.needs, ["this_round", *news])):
        return (
            f"tells seat {task.seat} {news[0]}, so its prompt needs {{{news[0]}}} or {{this_round}}"
        )
    for name in sorted(view.names - known.keys() - set(map(str.lower, condition.traits[0]))):
        if view.needs(name):
            return (
                f"shows {{{name}}} to seat {task.seat}, which does not know it when it is asked for "
                f"its {task.move or task.stage.name}. Put it in a part that is tied to a seat or a move"
            )
    if task.stage.name != MOVE and "stage" not in dict(condition.prompt.ties):
        reworded = task._replace(stage=Talk("\0"))
        if condition.view(reworded, condition.answer).signature(False) == view.signature(False):
            return "has stages, so its prompt needs {answer}"
    return ""


def check_protocol(condition: Condition, design: str) -> None:
    game, names = condition.game, [stage.name for stage in condition.stages]
    players, alone = game.players, condition.alone
    if isinstance(game, Rules) and not alone:
        rules.check(game)
    moving = len(movers(condition.rules))
    told = names_in(condition.runs, "drawn") | names_in(condition.runs, "shown")
    taken = {*condition.texts, *map(str.lower, condition.traits[0])}
    twice = sorted(name for name in told if name.lower() in taken)
    crowded = condition.present > limits.SUBJECTS and not alone
    faults = {
        f"its game has {players} players but only a `payoff` for two. Subclass lg.Rules, and "
        "give `payoffs`": not alone and players != condition.rules.players,
        f"subjects must be a multiple of the game's {players} players, up to {limits.SUBJECTS:,}": (
            crowded or (condition.subjects or 0) % players
        ),
        f"strangers need more than one group. Set subjects={2 * players} or more": (
            condition.matching == "strangers" and condition.present <= players
        ),
        "each stage can be asked once a round": len(set(names)) < len(names),
        "a game with its own `play` takes no Belief and no `history`. Ask for the belief in "
        "`play`": (BELIEF in names or condition.history) and not condition.runs[0].one_move_each,
        "a belief needs a game with a finite list of actions": BELIEF in names
        and not game.actions(),
        f"each round of `history` needs {moving} choices, one for each seat that moves": any(
            len(past) != moving for past in condition.history
        ),
        f"its game and a factor or trait both name {twice}. Rename one": twice,
        "its game gives other results when it is run again, so no match could be replayed. "
        "Leave all chance to `round.draw`, and keep what changes on `self`": (
            outcomes(condition.runs) != outcomes(trial_runs(condition.rules))
        ),
        "its `placeholders` change in play, but a prompt reads them only once. Tell what changes "
        "with `round.show`": placeholders_change(condition),
        "its game asks nobody for a move": not any(t.stage.name == MOVE for t in condition.tasks),
    }
    for fault, found in faults.items():
        if found:
            raise InputError(f"Design {design}: {fault}.")


def placeholders_change(condition: Condition) -> bool:
    rules = condition.rules
    copies = [run for run in condition.runs if run.rules is not rules]
    return any(
        run.rules.placeholders(s) != rules.placeholders(s) for run in copies for s in run.seats
    )


def warn_of_unused_parts(conditions: list[Condition], design: str) -> None:
    tied = {pair for condition in conditions for pair in condition.prompt.ties}
    moves = {(task.move or UNNAMED).casefold() for c in conditions for task in c.tasks}
    for name, label in sorted(tied):
        if name == "seat" and label != "1" and all(c.alone for c in conditions):
            cure = f"Only seat 1 is asked, unless you set subjects={conditions[0].game.players}"
        elif name == "move" and name not in conditions[0].texts and label.casefold() not in moves:
            cure = f"Trial runs of its game asked only for {', '.join(sorted(moves))}"
        else:
            continue
        warnings.warn(
            f"Design {design} never uses its part for {name} = {label}. {cure}.", stacklevel=4
        )
