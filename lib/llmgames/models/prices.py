"""What a model's tokens cost, on the day and at the tier. An unknown price is not zero."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Any

from .listing import listing
from .model import Model, route_of

USUAL_TIERS = (None, "auto", "default", "standard", "standard_only", "on_demand")
CACHE_WRITE = 2  # times the input price, at most, where the map lists none
HALF = 0.5
LONG_PROMPT = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")
Price = tuple[float, float]  # USD per million tokens, in and out
ANNOUNCED: dict[str, dict[date, Price]] = {  # by id: changes that litellm's map does not date
    r"(gemini|vertex_ai)/gemini-(3\.[678]-flash|flash-latest)": {date(2027, 1, 1): (1.5, 7.5)},
}


def today() -> date:
    return datetime.now(UTC).date()


def in_force(prices: Mapping[date, Price], day: date) -> Price | None:
    begun = [start for start in prices if start <= day]
    return prices[max(begun)] if begun else None


class Tariff:
    def __init__(self, model: Model) -> None:
        self.model, self.listing = model, listing(model.id)
        given = {**model.params, **model.params.get("extra_body", {})}
        self.tier: str | None = given.get("speed") or given.get("service_tier")
        dated = (prices for ids, prices in ANNOUNCED.items() if re.fullmatch(ids, model.id))
        self._announced = next(dated, {})

    @property
    def batch_share(self) -> float | None:
        """Of the live price, if it has batches. A third party's discount is not taken on trust."""
        if route_of(self.model.id) not in ("openai", "anthropic") or self.tier:
            return None
        third_party = self.model.api_base and not (self.model.nearby or self.listing)
        return self.model.batch_share or (1 if third_party else HALF)

    @property
    def flex_share(self) -> float | None:
        """Of the usual price, if the map lists a flex tier and no other is asked for."""
        share = self._ratio("input_cost_per_token_flex", "input_cost_per_token")
        return None if self.tier else share

    def price(
        self, tier: str | None = None, tokens_in: float = 0, day: date | None = None
    ) -> Price | None:
        """At the `tier` that served it; by default, today and at the tier that its settings ask for.

        A model's own price is for that tier. Another tier, or a long prompt, changes it as listed.
        """
        model, day = self.model, day or today()
        own = in_force(model.price_from, day) or model.price or ((0, 0) if model.local else None)
        served = self._listed(tier or self.tier, tokens_in, day)
        asked = own and self._listed(self.tier, 0, day)
        if own and served and asked and all(asked):
            return own[0] * (served[0] / asked[0]), own[1] * (served[1] / asked[1])
        return own or served

    def _listed(self, tier: str | None, tokens_in: float, day: date) -> Price | None:
        steps = filter(None, map(LONG_PROMPT.fullmatch, self.listing)) if tokens_in > 10_000 else ()
        passed = [step[1] for step in steps if tokens_in > 1000 * int(step[2])]
        announced, rates = in_force(self._announced, day), []
        for side, name in enumerate(["input_cost_per_token", "output_cost_per_token"]):
            usual, premium = self.listing.get(name), self._premium(name, tier)
            if usual is None or premium is None:
                return None
            dearer = [name + step for step in passed]
            if side:
                dearer.append("output_cost_per_reasoning_token")
            premium *= max([1, *(self._ratio(each, name) or 1 for each in dearer)])
            rates.append(premium * (announced[side] if announced else 1e6 * usual))
        return rates[0], rates[1]

    def _premium(self, name: str, tier: str | None) -> float | None:
        """A tier's price over the usual one. Flex is never dearer."""
        if tier in USUAL_TIERS:
            return 1
        listed = self._ratio(name + suffix(tier), name) or self._surcharge(tier)
        return listed or (1 if tier == "flex" else None)

    def _surcharge(self, name: str | None) -> float | None:
        """Anthropic's factor for a speed or a region."""
        return dict(self.listing.get("provider_specific_entry", {})).get(name)

    def _ratio(self, name: str, base: str) -> float | None:
        top, bottom = self.listing.get(name), self.listing.get(base)
        return top / bottom if top and bottom else None

    def cost(self, reply: Mapping[str, Any], batched: date | None = None) -> float | None:
        """Of what a reply reports. `batched` is the day of its batch, whose share is not taken off."""
        tokens, tier = reply["tokens"], reply.get("tier") or self.tier
        price, tokens_in = self.price(tier, tokens["input"] or 0, batched), tokens["input"]
        if tokens_in:
            end = "_batches" if batched else suffix(tier)
            read = self._ratio(f"cache_read_input_token_cost{end}", f"input_cost_per_token{end}")
            written = self._ratio("cache_creation_input_token_cost", "input_cost_per_token")
            tokens_in += tokens.get("cache_read", 0) * ((read or 1) - 1)
            tokens_in += tokens.get("cache_written", 0) * (max(1, written or CACHE_WRITE) - 1)
        usd = dollars(price, tokens_in, tokens["output"])
        return usd and usd * (self._surcharge(reply.get("region")) or 1)


def suffix(tier: str | None) -> str:
    """Of a tier's names in the map, where OpenAI's `fast` has its former name."""
    return "" if tier in USUAL_TIERS else "_priority" if tier == "fast" else f"_{tier}"


def dollars(price: Price | None, tokens_in: float | None, tokens_out: float | None) -> float | None:
    if price == (0, 0):
        return 0.0
    if price is None or tokens_in is None or tokens_out is None:
        return None
    return (price[0] * tokens_in + price[1] * tokens_out) / 1e6
