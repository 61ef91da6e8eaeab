"""A tool is a typed function with a docstring. The agent and the MCP server both offer it from this one definition."""

import inspect
from collections.abc import Callable
from functools import cached_property
from types import CodeType
from typing import Any, Literal, get_type_hints

import msgspec

Effect = Literal["read", "write", "command", "github", "fetch", "outside"]
"""What a call can do, which is all that an approval policy asks."""


class ToolError(Exception):
    """A plain sentence for the model, saying what was wrong and what to try."""


class Span(msgspec.Struct, array_like=True, frozen=True):
    """Lines `first` to `last` of a file, counted from 1."""

    path: str
    first: int
    last: int


class Output(msgspec.Struct):
    text: str
    shown: list[Span] = []
    """The lines whose text the model was given. Only these can be cited."""


class Tool:
    """Describe an argument with `Annotated[str, msgspec.Meta(description=...)]`."""

    def __init__(self, function: Callable[..., str | Output], effect: Effect = "read") -> None:
        self.function = function
        self.effect: Effect = effect
        self.name: str = function.__name__
        self.description = " ".join((function.__doc__ or "").split())

    @cached_property
    def schema(self) -> dict[str, Any]:
        return _shape(self.function)[1]

    def __call__(self, arguments: object) -> Output:
        shape = _shape(self.function)[0]
        try:
            checked = msgspec.convert(arguments, shape, strict=False)
        except msgspec.ValidationError as error:
            takes = ", ".join(shape.__struct_fields__) or "no arguments"
            raise ToolError(f"The arguments don't fit: {error}. {self.name} takes {takes}.") from error
        result = self.function(**msgspec.structs.asdict(checked))
        return Output(result) if isinstance(result, str) else result


_shapes: dict[CodeType, tuple[type[msgspec.Struct], dict[str, Any]]] = {}


def _shape(function: Callable[..., object]) -> tuple[type[msgspec.Struct], dict[str, Any]]:
    """The arguments as a struct and as JSON Schema. Closures of one definition share them, across a fork too."""
    code = inspect.unwrap(function).__code__
    if code not in _shapes:
        hints = get_type_hints(function, include_extras=True)
        fields = [
            (name, hints[name]) if parameter.default is parameter.empty else (name, hints[name], parameter.default)
            for name, parameter in inspect.signature(function).parameters.items()
        ]
        struct = msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)
        schema = msgspec.json.schema(struct)["$defs"]["Arguments"]
        del schema["title"]
        _shapes[code] = struct, schema
    return _shapes[code]
