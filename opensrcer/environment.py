"""What crosses from the caller's shell into a dispatch. Everything that isn't named here stays behind."""

import re
from collections.abc import Mapping

MODEL_KEYS = ("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY")
GITHUB_KEY = "GITHUB_TOKEN"

_SYSTEM = "PATH|HOME|USER|LOGNAME|LANG|LC_ALL|TMPDIR|XDG_(CONFIG_HOME|CONFIG_DIRS|DATA_HOME|RUNTIME_DIR)"
_NETWORK = r"(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CA(INFO|PATH)"
_CLIENTS = (
    r"(PIP|UV|POETRY|YARN|COREPACK|CARGO|RUSTUP|(?i:p?npm_config))_\w+|GO(PROXY|PRIVATE|NOPROXY|NOSUMDB|SUMDB|ROOT)"
    "|GO(ENV|INSECURE)|NPM_TOKEN|NODE_AUTH_TOKEN|NETRC|GRADLE_USER_HOME"
)
_TOOLCHAINS = (
    "(PYENV|NODENV|GOENV)_ROOT|PYENV_VERSION|(JAVA|MAVEN|GRADLE|VOLTA)_HOME|(NVM|SDKMAN|ASDF_DATA|MISE_DATA)_DIR"
    "|DOCKER_HOST|CONTAINER_HOST|CONTAINERS_CONF"
)


def passed(environ: Mapping[str, str]) -> dict[str, str]:
    """The variables that a worker gets. Its commands get fewer still."""
    allowed = re.compile(f"{_SYSTEM}|{_NETWORK}|{_CLIENTS}|{_TOOLCHAINS}")
    return {name: value for name, value in environ.items() if allowed.fullmatch(name)}


def keys(environ: Mapping[str, str], github_url: str | None = None, model: str = "") -> dict[str, str]:
    """The caller's keys. Given `github_url`, a missing token is asked of `gh`."""
    # A provider that is installed as a plug-in is named in the model, as in `foo:large`, and paid by FOO_API_KEY.
    plugged = [re.sub(r"\W", "_", model.partition(":")[0]).upper() + "_API_KEY"] if ":" in model else []
    found = {name: value for name in (*MODEL_KEYS, *plugged, GITHUB_KEY) if (value := environ.get(name, "").strip())}
    if github_url and GITHUB_KEY not in found and (token := _gh_token(github_url)):
        found[GITHUB_KEY] = token
    return found


def _gh_token(github_url: str) -> str:
    import subprocess
    from urllib.parse import urlsplit

    command = ["gh", "auth", "token", "--hostname", urlsplit(github_url).netloc]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.strip()
