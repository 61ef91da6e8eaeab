"""GitHub's REST API as HTTP: paging, rate limits, redirects, and errors in plain words."""

from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from time import sleep, time
from typing import Any, TypeVar

import httpx2
import msgspec

from opensrcer import connections
from opensrcer.errors import NotFound, Refusal
from opensrcer.settings import Options

T = TypeVar("T")

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28", "User-Agent": "opensrcer"}
_ATTEMPTS = 4
_LONGEST_WAIT_S = 300


class Rejected(Refusal):
    """GitHub understood the request, and said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _Detail(msgspec.Struct):
    message: str = ""
    field: str = ""
    code: str = ""


class _Error(msgspec.Struct):
    message: str = ""
    errors: list[_Detail | str] = []


def api_url(options: Options) -> str:
    site = options.github_url.rstrip("/")
    if options.github_api_url:
        return options.github_api_url.rstrip("/")
    hosted = site == "https://github.com" or site.endswith(".ghe.com")
    return site.replace("://", "://api.") if hosted else f"{site}/api/v3"


class Api:
    def __init__(self, options: Options, token: str) -> None:
        if not (token.isascii() and token.isprintable()) or " " in token:
            raise Refusal("GITHUB_TOKEN holds characters that no token has. Copy it again.")
        self.url, self._token = api_url(options), token
        self._client = httpx2.Client(
            headers=_HEADERS | ({"Authorization": f"Bearer {token}"} if token else {}),
            timeout=30,
            follow_redirects=True,
            event_hooks={"request": [self._stay_home]},
            **connections.options(self.url),
        )

    def get(self, path: str, shape: type[T], **query: str | int) -> T:
        return decode(self.send("GET", path, query=query), shape)

    def find(self, path: str, shape: type[T], **query: str | int) -> T | None:
        """None if it isn't there. A repository with no commits answers 409."""
        try:
            return self.get(path, shape, **query)
        except NotFound:
            return None
        except Rejected as error:
            if error.status != 409:
                raise
            return None

    def post(self, path: str, shape: type[T], body: dict[str, Any], *, repeatable: bool = True) -> T:
        return decode(self.send("POST", path, body=body, repeatable=repeatable), shape)

    def pages(self, path: str, shape: type[T], **query: str | int) -> Iterator[T]:
        reply = self.send("GET", path, query={"per_page": 100} | query)
        yield decode(reply, shape)
        while "next" in reply.links:
            reply = self.send("GET", reply.links["next"]["url"])
            yield decode(reply, shape)

    def each(self, path: str, shape: type[list[T]], **query: str | int) -> Iterator[T]:
        for page in self.pages(path, shape, **query):
            yield from page

    def send(
        self,
        method: str,
        path: str,
        *,
        query: dict[str, str | int] | None = None,
        body: dict[str, Any] | None = None,
        repeatable: bool = True,
    ) -> httpx2.Response:
        """A request that is not `repeatable` is sent again only after a rate limit, when it surely had no effect."""
        url, attempt = self.url + path if path.startswith("/") else path, 0
        while True:
            attempt += 1
            again = repeatable and attempt < _ATTEMPTS
            try:
                reply = self._client.request(method, url, params=query or None, json=body)
            except httpx2.RequestError as error:
                if not again:
                    step = connections.advice(str(error))
                    raise Refusal(f"Could not reach {self.url}: {error}\n{step}, and try again.") from error
            else:
                if reply.is_success:
                    return reply
                if (wait := _rate_limit(reply, attempt)) is not None:
                    self._wait(wait, attempt)
                    continue
                if not (again and reply.is_server_error):
                    raise self._refusal(reply)
            sleep(0.25 * 3 ** (attempt - 1))

    def _wait(self, seconds: float, attempt: int) -> None:
        if seconds > _LONGEST_WAIT_S or attempt >= _ATTEMPTS:
            hint = "" if self._token else ", or set GITHUB_TOKEN for a higher limit"
            raise Refusal(f"GitHub's rate limit is used up. Try again in {seconds // 60 + 1:.0f} min{hint}.")
        sleep(seconds)

    def _stay_home(self, request: httpx2.Request) -> None:
        """Redirects and links to further pages come from the server, and every request carries the token."""
        home = httpx2.URL(self.url)
        if (request.url.scheme, request.url.netloc) != (home.scheme, home.netloc):
            raise Refusal(f"{self.url} pointed to another host, {request.url.host}. Check the setting github_api_url.")

    def _refusal(self, reply: httpx2.Response) -> Refusal:
        status, said = reply.status_code, _message(reply)
        if status == 401:
            cause = "refused the token" if self._token else "wants a token"
            return Refusal(f"GitHub {cause}. Set GITHUB_TOKEN to a valid one, or run `gh auth login`.")
        if status == 404:
            what = reply.url.path.partition("/repos/")[2] or reply.url.path
            step = "that GITHUB_TOKEN has the right to it" if self._token else "set GITHUB_TOKEN if it is private"
            return NotFound(f"GitHub has no {what}, or it is private. Check the address, and {step}.")
        if status == 410:
            return NotFound(f"GitHub says: {said}. Choose another issue.")
        if status == 403 and (sso := reply.headers.get("x-github-sso", "").partition("url=")[2]):
            return Refusal(f"The organization wants this token authorized for single sign-on. Do that at {sso}")
        if status == 403 and "not accessible" in said and (right := reply.headers.get("x-accepted-github-permissions")):
            return Rejected(f"The token lacks the permission {right}. Grant it in GitHub's token settings.", status)
        step = "Try again later." if reply.is_server_error else "Look at the repository, and at the token's rights."
        return Rejected(f"GitHub answered {status}: {said}\n{step}", status)


def decode(reply: httpx2.Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(reply.content, type=shape)
    except msgspec.DecodeError as error:
        raise Refusal(f"{reply.url} did not answer as GitHub does ({error}). Check the setting github_url.") from error


def _message(reply: httpx2.Response) -> str:
    try:
        error = msgspec.json.decode(reply.content, type=_Error)
    except msgspec.DecodeError:
        return reply.reason_phrase
    details = [item if isinstance(item, str) else item.message or f"{item.field} {item.code}" for item in error.errors]
    return ": ".join([error.message, *details])


def _rate_limit(reply: httpx2.Response, attempt: int) -> float | None:
    """How long GitHub asks us to wait, if this is a rate limit. The reset is read on GitHub's own clock."""
    headers = reply.headers
    if reply.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        now = parsedate_to_datetime(headers["date"]).timestamp() if "date" in headers else time()
        return max(int(headers["x-ratelimit-reset"]) - now, 0) + 1
    limited = reply.status_code == 429 or "rate limit" in _message(reply).lower()
    return 60.0 * 2.0 ** (attempt - 1) if limited else None
