"""What a model costs, and how much it can hold: by the user's settings, or else by the published tables."""

from decimal import Decimal
from typing import NamedTuple

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, TieredPrices

from dispatches.events import Tokens, now
from opensrcer.agent.routing import BUILT_IN, Route
from opensrcer.errors import Refusal
from opensrcer.settings import Options, Price

# Long before a larger window is full, every turn costs more than a compaction would.
LARGEST_WINDOW = 200_000
UNKNOWN_WINDOW = 128_000
_TABLES = {"anthropic": "anthropic", "gemini": "google", "openai": "openai", "openrouter": "openrouter"}


class Rates(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    cache_read: float
    cache_write: float
    output: float


class Tariff:
    def __init__(self, route: Route, options: Options) -> None:
        free = Price(0, 0) if route.provider == "recorded" else None
        published = _published(route)
        source = options.prices.get(route.name) or options.prices.get(route.model) or free or _by_token(published)
        if source is None:
            raise Refusal(
                f"No price is known for the model {route.name}. Check its name, or state one in your settings, "
                f'in dollars for a million tokens: prices."{route.name}" = {{input = 0, output = 0}}'
            )
        self._source = source
        window = published.context_window if published else None
        self.window = options.context_window or min(window or UNKNOWN_WINDOW, LARGEST_WINDOW)

    def rates(self, input_tokens: int) -> Rates:
        """A long request moves all of its tokens to a dearer tier."""
        if isinstance(stated := self._source, Price):
            listed = [stated.input, stated.cache_read, stated.cache_write, stated.output]
        else:
            prices = stated.get_prices(now())
            listed = [_tier(getattr(prices, f"{name}_mtok"), input_tokens) for name in Rates._fields]
        return Rates(*((listed[0] or 0.0) if rate is None else rate for rate in listed))

    def cost(self, tokens: Tokens) -> float:
        rates = self.rates(whole_input(tokens))
        return float(sum(getattr(tokens, name) * getattr(rates, name) for name in Rates._fields)) / 1e6


def whole_input(tokens: Tokens) -> int:
    return tokens.input + tokens.cache_read + tokens.cache_write


def _published(route: Route) -> ModelInfo | None:
    """A host with a price list of its own comes first. Any other is taken for a gateway to the model's maker."""
    table = _TABLES.get(route.provider)
    own = route.provider in BUILT_IN and route.url == BUILT_IN[route.provider][0]
    places = [(table, None)] if own else [(None, route.url), (table if route.needs_key else None, None)]
    for provider, url in places:
        try:
            if provider or url:
                return get_snapshot().find_provider_model(route.model, None, provider, url)[1]
        except LookupError:
            continue
    return None


def _by_token(model: ModelInfo | None) -> ModelInfo | None:
    """The model, if input and output tokens are all that it charges for. A blank in the tables is not a zero."""
    if model is None:
        return None
    prices = model.get_prices(now())
    listed = model.id.endswith(":free") or None not in (prices.input_mtok, prices.output_mtok)
    return model if listed and prices.requests_kcount is None and prices.output_reasoning_mtok is None else None


def _tier(price: Decimal | TieredPrices | None, input_tokens: int) -> float | None:
    if isinstance(price, TieredPrices):
        price = next((tier.price for tier in reversed(price.tiers) if input_tokens > tier.start), price.base)
    return None if price is None else float(price)
