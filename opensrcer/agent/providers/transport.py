"""What the HTTP providers share: the connection, and the meaning of an error."""

import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2
import msgspec

from opensrcer import connections
from opensrcer.agent.providers.protocol import Failure, FailureKind, Usage

_CREDIT = re.compile(
    r"credit balance|insufficient[_ ](quota|credit|balance)|billing_(error|hard_limit|not_active)"
    r"|specified (workspace )?API usage limits|spend_limit|PerDay",
    re.I,
)
_OVERFLOW = re.compile(r"prompt is too long|context[_ ](length|window|size|limit)|input token count", re.I)


def client(url: str, idle_s: float) -> httpx2.Client:
    return httpx2.Client(timeout=httpx2.Timeout(idle_s, connect=min(idle_s, 15)), **connections.options(url))


@contextmanager
def attempt(usage: Usage) -> Iterator[None]:
    """Turns what the network and a garbled stream can raise into a `Failure`."""
    try:
        yield
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
        usage.waive()
        raise Failure("unreachable", str(error) or "no connection") from error
    except httpx2.TimeoutException as error:
        raise Failure("broken", "the stream went silent") from error
    except httpx2.SSEError as error:
        raise Failure("invalid", f"the answer is not a model's stream. {error}") from error
    except (httpx2.RequestError, msgspec.DecodeError, LookupError, TypeError, AttributeError) as error:
        raise Failure("broken", f"the stream broke: {error}") from error


def events(response: httpx2.Response) -> Iterator[dict[str, Any]]:
    with closing(response):
        for event in httpx2.EventSource(response):
            if event.data and event.data != "[DONE]":
                data = msgspec.json.decode(event.data, type=dict[str, Any])
                if data.get("error"):
                    status = 400 if "invalid_request_error" in event.data else 500
                    raise Failure(_kind(status, event.data), _message(event.data))
                yield data


def rejection(response: httpx2.Response, usage: Usage) -> Failure:
    usage.waive()
    response.read()
    detail = f"HTTP {response.status_code}: {_message(response.text)}"
    return Failure(_kind(response.status_code, response.text), detail, _retry_after(response.headers))


def _kind(status: int, body: str) -> FailureKind:
    if status == 402 or _CREDIT.search(body):
        return "credit"
    if status in (401, 403) or (status == 400 and "API key" in body):
        return "key"
    if status == 413 or (status != 429 and _OVERFLOW.search(body)):
        return "overflow"
    return "busy" if status in (408, 409, 429) or status >= 500 else "invalid"


def _message(body: str) -> str:
    with suppress(msgspec.DecodeError):
        match msgspec.json.decode(body):
            case {"error": {"message": text}} | [{"error": {"message": text}}] | {"error": str(text)}:
                return str(text)
    return body


def _retry_after(headers: httpx2.Headers) -> float | None:
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
