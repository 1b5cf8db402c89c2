"""The scores of a round robin."""

import pandas as pd

from ..errors import InputError, check_names
from . import units
from .inference import average


def scores(decisions: pd.DataFrame, by: units.Names = None) -> pd.DataFrame:
    """A subject's total payoff in a match, for each player, opponent and seat, with its interval.

    Only complete matches count. `by` names further columns to split by.
    """
    check_names("column", ["payoff", "other_model", "seat"], decisions.columns)
    units.check_design(decisions)
    table = decisions.reset_index(drop=True)
    keys = [*units.split_by(table, by), "other_model", "seat"]
    subject, pairing = units.ours(table, "subject"), units.codes(table, keys)
    who = units.joint_codes(units.match_of(table), subject)
    if subject is not None and pd.Series(pairing).groupby(who).nunique().max() > 1:
        raise InputError(
            "Subjects change seats or opponents within these matches, so no score belongs to one "
            'pairing. Use average(decisions, "payoff") for the payoff of a round.'
        )
    each = units.joint_codes(who, pairing)
    once = ~table.assign(each=each).filter(["each", "round", "payoff"]).duplicated()
    paid = table["payoff"].where(units.finished(table) & once)
    table = table.assign(score=paid.groupby(each).transform("sum", min_count=1))
    return average(table[~pd.Series(each).duplicated()], "score", keys, scripts=True)
