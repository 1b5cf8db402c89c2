"""One cap on spending, kept by reserving the worst case before each attempt."""

import asyncio
import json
from collections.abc import Collection, Mapping
from math import inf, isfinite
from typing import Any

from ..errors import BudgetError, InputError
from ..models.model import Model
from ..models.prices import Price, Tariff, dollars
from ..play.log import Receipt

FRAMING = 50  # tokens that a provider may wrap around the messages
TOOL_PREAMBLE = 600  # and around a schema, where it is sent as a tool


class Overbilled(BudgetError):
    """A reply cost more than was reserved for it, so the budget may have been passed."""


def most_output(model: Model, settings: dict[str, Any]) -> int:
    return int(max(model.adapted(settings)["max_tokens"], model.reserve_tokens or 0))


def worst_case(tariff: Tariff, sent: dict[str, Any]) -> float:
    """No tokenizer makes more tokens than there are bytes."""
    text = "".join(message["content"] for message in sent["messages"]) + (sent["prefill"] or "")
    schema = len(json.dumps(sent["schema"])) + TOOL_PREAMBLE if sent["schema"] else 0
    tokens_in = len(text.encode(errors="replace")) + schema + FRAMING
    tokens_out = most_output(tariff.model, sent["settings"])
    return dollars(tariff.price(tokens_in=tokens_in), tokens_in, tokens_out) or 0.0


def money(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or amount == 0 else f"${amount:.2g}"


def cost_in_words(receipts: Collection[Receipt]) -> str:
    """A reply that came with no token counts is taken at what was reserved for it."""
    uncounted = [each for each in receipts if each.cost is None]
    if not all(each.reserved for each in uncounted):
        return "unknown"
    total = money(sum(each.cost or each.reserved for each in receipts))
    return f"at most {total}" if uncounted else total


class Budget:
    """One run's cap. What `pending` batches reserve counts against it, whoever submitted them.

    `spent` includes `failed`: attempts that gave no reply, at the most that they can have cost.
    """

    def __init__(self, cap: float | None) -> None:
        if cap is not None and not (isinstance(cap, int | float) and isfinite(cap) and cap >= 0):
            raise InputError(f"A budget is a number of US dollars from 0, not {cap!r}.")
        self.cap, self.spent, self.failed, self.pending = cap, 0.0, 0.0, 0.0
        self.replies = 0  # that were bought under it
        self._held: list[float] = []
        self._settled = asyncio.Event()

    @property
    def left(self) -> float:
        return inf if self.cap is None else self.cap - self.spent - self.pending

    def admit(self, model: Model, price: Price | None) -> None:
        if price is None and (model.may_charge or self.cap is not None):
            raise BudgetError(
                f"The price of {model.name} is unknown, at least at its service tier, and a budget "
                "needs one. Give it price=(in, out), in USD per million tokens; (0, 0) if it is "
                "free. In data/models.toml, write price = [0, 0]."
            )
        if price is not None and any(price) and self.cap is None:
            raise BudgetError(
                f"{model.name} is a paid model, so it needs a budget in US dollars: BUDGET=5 for "
                "make, --budget 5 for llmgames, or budget=5 in Python."
            )

    async def reserve(self, amount: float) -> None:
        """Wait for calls in flight to return their change; stop if that is not enough."""
        while amount and sum(self._held) + amount > self.left:
            if not self._held:
                raise self.exceeded(amount)
            self._settled.clear()
            await self._settled.wait()
        self._held.append(amount)

    def release(self, reserved: float) -> None:
        self._held.remove(reserved)
        self._settled.set()

    def exceeded(self, amount: float) -> BudgetError:
        return BudgetError(
            f"The next call could cost {money(amount)}, which would pass the budget of "
            f"{money(self.cap or 0)}."
        )

    def check_bill(self, model: Model, reserved: float, reply: Mapping[str, Any]) -> None:
        if self.cap is None:
            return
        tokens, cost, tier = reply["tokens"], reply["cost"], reply.get("tier")
        if cost is None and tier and tokens["input"] and tokens["output"] is not None:
            raise Overbilled(
                f"{model.name} was served at the tier {tier!r}, whose price is unknown. Give it a `price`."
            )
        too_long = cost is None and (tokens["output"] or 0) > model.most_output
        if too_long or (cost or 0) > reserved * (1 + 1e-9):
            raise Overbilled(
                f"One reply of {model.name} used {tokens['input']} tokens in and {tokens['output']} out, and "
                f"cost more than the {money(reserved)} reserved for it, so the budget could not be "
                "kept. Set its `reserve_tokens` above the longest reply that the server may bill."
            )
