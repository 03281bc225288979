#!/usr/bin/env python3
"""Writes the table of model prices from the installed genai-prices package.

python3 -m venv /tmp/prices && /tmp/prices/bin/pip install genai-prices
/tmp/prices/bin/python scripts/price-catalogue.py
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from genai_prices.data import providers
from genai_prices.types import MatchLogic, ModelInfo, ModelPrice, StartDateConstraint, TieredPrices

FOLDER = Path(__file__).resolve().parent.parent / "libs/models/src/catalogue"
COLUMNS = "provider names window role input output cached cache_write above input output cached cache_write"

# Each needs its host in address.rs. A reseller gets a row only where the maker's would be wrong.
MAKERS = ["anthropic", "openai", "google", "deepseek", "x-ai", "mistral", "moonshotai", "zai", "minimax"]
RESELLERS = ["aws", "azure", "cerebras", "fireworks", "groq", "openrouter", "together"]
# Of OpenRouter's thousand models, only these vendors' are kept.
ROUTED = re.compile(r"(anthropic|openai|google|deepseek|x-ai|mistralai|moonshotai|z-ai|minimax|qwen|meta-llama)/")

CANNOT_RUN_AN_AGENT = re.compile(
    r"audio|banana|computer-use|embed|guard|image|live|ocr|omni|realtime|research|robotics|search"
    r"|transcribe|tts|vision|voxtral|^ft:|\.ft-|:(?!0$)"
)
# The source marks few models as deprecated, so whole generations are named.
SUPERSEDED = re.compile(
    r"(text-)?(ada|babbage|curie|davinci)|claude-(v?[123]\b|instant)|gpt-(3|4(-[0-9a-z]{2}|-5|$))|o1|gemini-(1|2-0|pro$)"
    r"|gemini-(flash|pro)-1|gemma-?[23]?-|grok-2|llama-?(2|3-[0-2]b?-|3-[0-9]+b|3-groq)|mixtral|palm|phi-3"
    r"|qwen-?[12]|wizardlm"
)


class Row(NamedTuple):
    provider: str
    names: list[str]
    window: int | None
    is_current: bool
    # Dollars per million tokens of input, output, cache reads and cache writes.
    rates: list[Decimal]
    # The prompt length above which `long_rates` apply.
    above: int | None
    long_rates: list[Decimal]

    def prices(self) -> tuple[list[Decimal], int | None, list[Decimal]]:
        return self.rates, self.above, self.long_rates

    def line(self) -> str:
        def cents(rates: list[Decimal]) -> list[str]:
            return [f"{round(rate * 100, 6).normalize():f}" for rate in rates]

        role = "old" if not self.is_current else "maker" if self.provider in MAKERS else "reseller"
        cells = [self.provider, " ".join(self.names), str(self.window or ""), role]
        tier = [str(self.above), *cents(self.long_rates)] if self.above else []
        return ",".join(cells + cents(self.rates) + tier)


def plain(name: str) -> str:
    """Spells a name as `PlainName` in the Rust code does."""
    return re.split(r"/|anthropic\.|openai\.", name.lower())[-1].replace(".", "-")


def undated(name: str) -> str:
    return re.sub(r"([-@](\d{8}|\d{4}-\d\d-\d\d|latest))?((-v|-)\d:\d)?$", "", name, count=1)


def spellings(clause: MatchLogic) -> Iterator[str]:
    """Whole names only: a longer name may be a dearer model."""
    for inner in getattr(clause, "or_", []) + getattr(clause, "and_", []):
        yield from spellings(inner)
    for kind in ("equals", "starts_with", "contains"):
        if re.fullmatch(r"[\w./-]*\w", name := getattr(clause, kind, "")):
            yield name


def possible_prices(model: ModelInfo, now: datetime) -> list[ModelPrice]:
    """Those of each hour of today, and those that are announced for later."""
    conditions = [each.constraint for each in model.prices] if isinstance(model.prices, list) else []
    starts = [each.start_date for each in conditions if isinstance(each, StartDateConstraint)]
    days = [datetime(day.year, day.month, day.day, tzinfo=UTC) for day in [now.date(), *starts] if day >= now.date()]
    return [model.get_prices(day + timedelta(hours=hour)) for day in days for hour in range(24)]


def read(provider: str, model: ModelInfo, now: datetime) -> Row | None:
    """Takes the dearest of whatever the table has no room for: hours, dates, and tiers after the first."""
    prices = possible_prices(model, now)
    if CANNOT_RUN_AN_AGENT.search(model.id.lower()) or not all(p.input_mtok and p.output_mtok for p in prices):
        return None
    kinds = ["input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok"]
    columns = [[getattr(price, kind) or price.input_mtok for price in prices] for kind in kinds]
    tiers = [[tier for rate in column if isinstance(rate, TieredPrices) for tier in rate.tiers] for column in columns]
    rates = [max(getattr(rate, "base", rate) for rate in column) for column in columns]
    long_rates = [max([rate, *(tier.price for tier in column)]) for rate, column in zip(rates, tiers)]
    above = min((tier.start for column in tiers for tier in column), default=None)

    own = plain(model.id)
    names = {own, *map(plain, spellings(model.match))}
    if provider == "aws":
        names = {undated(own)}
    names = {name for name in names if undated(name) == name or undated(name) not in names}
    is_current = not model.deprecated and not SUPERSEDED.match(own)
    return Row(provider, sorted(names), model.context_window, is_current, rates, above, long_rates)


def is_wanted(provider: str, model: ModelInfo) -> bool:
    match provider:
        case "aws":  # A region's price, which is never below the global one.
            return model.id.startswith(("regional.anthropic.", "regional.openai.", "openai."))
        case "google":
            return model.id.startswith("gemini")
        case "openai":  # It does not serve these itself.
            return not model.id.startswith("gpt-oss")
        case "mistral":
            return not model.id.startswith(("deepseek", "zai"))
        case "openrouter":
            return bool(ROUTED.match(model.id))
        case "together":  # Its rows without a window are mostly years old.
            return bool(model.context_window)
        case _:
            return True


def table(now: datetime) -> list[Row]:
    models = {provider.id: provider.models for provider in providers}
    found = (read(name, model, now) for name in MAKERS + RESELLERS for model in models[name] if is_wanted(name, model))
    rows = [row for row in found if row]
    made = {name: row for row in rows if row.provider in MAKERS for name in row.names}
    dearest = max(row.rates[1] for row in rows if row.is_current)

    def is_needed(row: Row) -> bool:
        makers = [made.get(name) for name in row.names] if row.provider in RESELLERS else [None]
        repeats = any(maker and maker.is_current and maker.prices() == row.prices() for maker in makers)
        # An old model is kept only if it would be counted too cheaply as an unknown one.
        return not repeats and (row.is_current or row.rates[1] > dearest)

    return [row for row in rows if is_needed(row)]


def main() -> None:
    now, package = datetime.now(UTC), distribution("genai-prices")
    rows = table(now)
    heading = [
        f"# genai-prices {package.version}, {now:%Y-%m-%d}",
        "# Written by scripts/price-catalogue.py, under the MIT licence beside this file. US cents per million tokens.",
        f"# {COLUMNS.replace(' ', ',')}",
    ]
    (FOLDER / "prices.csv").write_text("\n".join([*heading, *(row.line() for row in rows), ""]))
    (FOLDER / "LICENSE").write_text(package.read_text("licenses/LICENSE"))
    print(f"Wrote {len(rows)} rows.")


if __name__ == "__main__":
    main()
