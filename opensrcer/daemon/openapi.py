"""The OpenAPI document, made from the endpoints' own types. `python -m opensrcer.daemon.openapi` prints it."""

import inspect
import json
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any, get_args

import msgspec
from starlette.responses import Response

from opensrcer.daemon.auth import TOKEN_HEADER
from opensrcer.daemon.endpoint import Endpoint

_Schema = Callable[[Any], dict[str, Any]]
_SECURITY = {
    "secret": {"type": "http", "scheme": "bearer", "description": "The `secret` in the daemon's `secret_file`."},
    "session": {"type": "apiKey", "in": "header", "name": TOKEN_HEADER, "description": "With the session's cookie."},
}


class Problem(msgspec.Struct):
    """What happened, and what to do next."""

    error: str


def document(endpoints: Sequence[Endpoint]) -> dict[str, Any]:
    components: dict[str, Any] = {}

    def schema(kind: Any, *, sent: bool = False) -> dict[str, Any]:
        """A default makes a field optional to send, but the daemon itself leaves none out."""
        (found,), named = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
        for name, each in named.items():
            components[name] = each | {"required": list(each.get("properties", ()))} if sent else each
        return found

    paths: dict[str, dict[str, Any]] = {}
    for endpoint in endpoints:
        operation = _operation(endpoint, schema, partial(schema, sent=True))
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "opensrcer", "version": version("opensrcer")},
        "security": [{name: []} for name in _SECURITY],
        "paths": paths,
        "components": {"securitySchemes": _SECURITY, "schemas": dict(sorted(components.items()))},
    }


def _operation(endpoint: Endpoint, received: _Schema, sent: _Schema) -> dict[str, Any]:
    returned = endpoint.hints["return"]
    if endpoint.streams:
        content = {"text/event-stream": {"schema": sent(get_args(returned)[0])}}
    elif returned is Response:
        content = {"text/plain": {"schema": sent(str)}}
    else:
        content = {"application/json": {"schema": sent(returned)}}
    operation: dict[str, Any] = {
        "operationId": endpoint.function.__name__,
        "description": inspect.getdoc(endpoint.function),
        "parameters": [
            {
                "name": parameter.name,
                "in": "path" if f"{{{parameter.name}}}" in endpoint.path else "query",
                "required": parameter.default is parameter.empty,
                "schema": received(endpoint.hints[parameter.name]),
            }
            for parameter in endpoint.parameters
        ],
        "responses": {
            str(endpoint.status): {"description": "Done.", "content": content},
            "4XX": {"description": "Refused.", "content": {"application/json": {"schema": sent(Problem)}}},
        },
    }
    if "body" in endpoint.hints:
        operation["requestBody"] = {"content": {"application/json": {"schema": received(endpoint.hints["body"])}}}
    return operation | ({"security": []} if endpoint.public else {})


if __name__ == "__main__":
    from opensrcer.daemon.app import route

    print(json.dumps(document(route), indent=1, ensure_ascii=False))
