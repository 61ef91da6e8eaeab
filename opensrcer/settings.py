"""Every setting, with its default and its meaning. `opensrcer.layers` loads them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Effort = Literal["low", "medium", "high", "max"]
Policy = Literal["auto", "on-request", "on-failure", "never", "yolo"]
Dollars = Annotated[float, Meta(ge=0, le=1e6)]
Count = Annotated[int, Meta(ge=1)]


class Price(Struct, forbid_unknown_fields=True):
    """Dollars for a million tokens. A cache price that is left out is the input price."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class McpServer(Struct, forbid_unknown_fields=True):
    """Either `command`, for stdio, or `url`."""

    command: list[str] = []
    url: str = ""
    env: dict[str, str] = {}
    headers: dict[str, str] = {}


class Oidc(Struct, forbid_unknown_fields=True):
    issuer: str = ""
    client_id: str = ""
    client_secret: str = ""
    people: list[str] = []


class Options(Struct, kw_only=True):
    """The settings that belong to one dispatch. Its log keeps them, so none may hold a secret."""

    budget: Dollars = 2.0
    """The most that one dispatch may cost, in dollars."""
    timeout: str = "30m"
    """How long a dispatch may run, such as 90s, 30m or 2h."""
    max_turns: Count = 100
    """The most model turns in one run."""
    model: str = "claude-sonnet-5-6"
    """The model. Its name picks the provider."""
    base_url: str = ""
    """The address of the model's API, if not the provider's own."""
    effort: Effort | None = None
    """How hard the model thinks; unset leaves it to the model."""
    max_tokens: Annotated[int, Meta(ge=1024)] = 16_000
    """The most output tokens in one reply."""
    idle_timeout: Annotated[float, Meta(gt=0)] = 300.0
    """How many seconds a model's stream or an MCP server may stay silent."""
    context_window: Count | None = None
    """The model's window in tokens, if it is not the published one."""
    route: Literal["auto", "quick", "agent"] = "auto"
    """`quick` tries one call before the agent; `auto` does so for a small, well-located issue."""
    engine: Literal["builtin", "claude"] = "builtin"
    """Which loop drives the model in a fix: ours, or your own `claude -p`."""
    approval: Policy = "auto"
    """Which tool calls ask you first."""
    review_model: str = ""
    """The model that reviews a fix, if not the dispatch's own."""
    review_base_url: str = ""
    """The address of `review_model`'s API, if not the provider's own."""
    fallback_model: str = ""
    """The model that takes over when the dispatch's own refuses."""
    repairs: Annotated[int, Meta(ge=0)] = 3
    """How often a fix that Crucible did not prove goes back to the model."""
    setup_command: str = ""
    """Installs the repository's dependencies, in place of the command that Crucible finds."""
    test_command: str = ""
    """Runs the repository's tests, in place of the command that Crucible finds."""
    prices: dict[str, Price] = {}
    """Prices by model name, in dollars for a million tokens: `input`, `output`, `cache_read`, `cache_write`."""
    github_url: str = "https://github.com"
    """The GitHub host. Your token goes nowhere else."""
    github_api_url: str = ""
    """GitHub's API, if not at the usual address for `github_url`."""


class Settings(Options, kw_only=True, forbid_unknown_fields=True):
    """The options, and the settings that belong to the machine."""

    sandbox: Literal["auto", "bubblewrap", "podman", "docker", "seatbelt"] = "auto"
    """The sandbox back end; `auto` takes the first whose probe passes."""
    sandbox_image: str = ""
    """The image that a container back end runs."""
    sandbox_memory_mb: Count = 8192
    """The most memory that one command may use."""
    sandbox_processes: Count = 2048
    """The most processes and threads that one command may have."""
    install_hosts: list[str] = []
    """Hosts that installs may reach, beside the public registries and your package clients' own."""
    web_hosts: list[str] = []
    """Hosts that the model's web tools may reach. With none, those tools are off."""
    search_url: str = ""
    """A SearXNG server for the web search tool."""
    mcp_servers: dict[str, McpServer] = {}
    """MCP servers by name, each with `command` and `env`, or `url` and `headers`."""
    max_repo_mb: Count = 2000
    """The largest repository that is cloned."""
    author: str = ""
    """`Name <address>` for commits. Unset, it is your GitHub account's, or your git identity."""
    pulls_per_day: Annotated[int, Meta(ge=0)] = 1
    """Unattended pull requests in 24 hours, in each repository that you can't push to."""
    max_runs: Count = 3
    """How many queued dispatches run at once."""
    daily_cap: Dollars = 25.0
    """The most that all dispatches may cost in any 24 hours."""
    notify_command: str = ""
    """Runs when a batch ends or you are needed, with the facts as JSON on standard input."""
    cache_mb: Count = 10_000
    """The size that clones and environments are kept under."""
    listen: str = "127.0.0.1"
    """The address that the daemon listens on."""
    port: Annotated[int, Meta(ge=0, le=65535)] = 7717
    """The daemon's port. If it is taken, a free one is used."""
    public_url: str = ""
    """The address at which browsers reach the daemon, if not loopback."""
    oidc: Oidc = field(default_factory=Oidc)
    """Sign-in: `issuer`, `client_id`, `client_secret`, and `people`, the verified addresses that are let in."""
