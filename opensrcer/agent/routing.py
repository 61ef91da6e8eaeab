"""From a model's name to its provider, its address and the key that pays. Nothing here loads an SDK."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from opensrcer.errors import Refusal, UsageError
from opensrcer.settings import Options

Job = Literal["main", "review"]
ENTRY_POINTS = "opensrcer.providers"
BUILT_IN = {
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "gemini": ("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "ollama": ("http://127.0.0.1:11434/v1", ""),
    "recorded": ("", ""),
}
_FAMILIES = {"anthropic": "claude-", "gemini": "gemini-", "openai": r"gpt-(?!oss)|chatgpt-|o\d"}


@dataclass(frozen=True)
class Route:
    name: str
    """As the user wrote it."""
    provider: str
    model: str
    """As the provider knows it."""
    url: str
    key_name: str
    needs_key: bool


def routes(options: Options, job: Job) -> list[Route]:
    """The model for a job, then the one that takes over if it refuses."""
    main = _route(options.model, options.base_url)

    def beside(name: str, url: str = "") -> Route:
        # A gateway's key must not travel to the provider's own address.
        same = (_split(name)[0] or "openai") == main.provider
        return _route(name, url or (options.base_url if same else ""))

    first = main
    if job == "review" and (options.review_model or options.review_base_url):
        first = beside(options.review_model or options.model, options.review_base_url)
    return [first, beside(options.fallback_model)] if options.fallback_model else [first]


def key_names(options: Options) -> set[str]:
    """Every key that the dispatch may use."""
    return {route.key_name for route in _every(options) if route.key_name}


def check(options: Options, keys: Mapping[str, str]) -> None:
    for route in _every(options):
        key_for(route, keys)


def key_for(route: Route, keys: Mapping[str, str]) -> str:
    key = keys.get(route.key_name, "")
    if route.needs_key and not key:
        raise Refusal(f"{route.name} needs {route.key_name}. Export it in your shell, and try again.")
    if not re.fullmatch("[!-~]*", key):
        raise Refusal(f"{route.key_name} holds a space or a character that no key has. Copy it again.")
    return key


def _every(options: Options) -> list[Route]:
    return routes(options, "main") + routes(options, "review")


def _route(name: str, url: str) -> Route:
    provider, model = _split(name)
    if not model or not (provider or url):
        raise UsageError(
            f"No provider is known for the model {name!r}. Check its name, put one before it "
            "(such as openrouter:NAME or ollama:NAME), or give --base-url."
        )
    provider = provider or "openai"
    own_url, key_name = BUILT_IN.get(provider, ("", re.sub(r"\W", "_", provider).upper() + "_API_KEY"))
    # A server of the user's own may want no key; a provider's own model always does.
    needs_key = bool(own_url and key_name) and (not url or _family(model) == provider)
    return Route(name, provider, model, _checked(url) if url else own_url, key_name, needs_key)


def _split(name: str) -> tuple[str, str]:
    """The provider, or "", and the model. A local model's name may hold a colon of its own, as in `qwen3:8b`."""
    prefix, colon, model = name.partition(":")
    if colon and (prefix in BUILT_IN or _is_installed(prefix)):
        return prefix, model
    return _family(name), name


def _family(model: str) -> str:
    return next((provider for provider, pattern in _FAMILIES.items() if re.match(pattern, model)), "")


def _is_installed(provider: str) -> bool:
    from importlib.metadata import entry_points

    return provider in entry_points(group=ENTRY_POINTS).names


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[\s@?#]", url):
        raise UsageError("The model's address must look like https://host/path, with no password or query in it.")
    return url.rstrip("/")
