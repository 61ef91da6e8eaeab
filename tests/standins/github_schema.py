"""Holds requests and replies to GitHub's published description of its API, as githubkit carries it."""

import importlib
import inspect
import re
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from githubkit_schemas.latest import models
from pydantic import BaseModel

_SAMPLES = {bool: False, int: 1, float: 1.0, str: "x", datetime: "2020-01-01T00:00:00Z", list: [], dict: {}}


def shaped(name, values):
    """`values`, with a sample for each other required field. It fails on a field or a value that GitHub never sends."""
    model = getattr(models, name)
    whole = _complete(model, values)
    model.model_validate(whole)
    return whole


@cache
def _fields(model):
    return {field.alias or name: field for name, field in model.model_fields.items()}


def _complete(model, values):
    fields = _fields(model)
    assert set(values) <= set(fields), f"{model.__name__} has no {set(values) - set(fields)}"
    samples = {name: _sample(f.annotation) for name, f in fields.items() if f.is_required() and name not in values}
    return samples | {name: _given(fields[name].annotation, value) for name, value in values.items()}


def _options(annotation):
    origin, args = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return [option for arg in args for option in _options(arg)]
    return _options(args[0]) if origin is Annotated else [annotation]


def _is_model(option):
    return get_origin(option) is None and inspect.isclass(option) and issubclass(option, BaseModel)


def _given(annotation, value):
    for option in _options(annotation):
        if isinstance(value, dict) and _is_model(option):
            return _complete(option, value)
        if isinstance(value, list) and get_origin(option) is list:
            return [_given(get_args(option)[0], item) for item in value]
    return value.strftime("%Y-%m-%dT%H:%M:%SZ") if isinstance(value, datetime) else value


def _sample(annotation):
    options = _options(annotation)
    if NoneType in options:
        return None
    if get_origin(options[0]) is Literal:
        return get_args(options[0])[0]
    return _complete(options[0], {}) if _is_model(options[0]) else _SAMPLES[get_origin(options[0]) or options[0]]


@cache
def operation(name):
    """The method, path pattern, query parameters and body schema of an operation such as "pulls.create"."""
    area, method = name.split(".")
    module = importlib.import_module(f"githubkit_schemas.v2026_03_10.rest.{area}")
    function = getattr(getattr(module, f"{area.title()}Client"), method)
    source = "".join(_lines(module.__file__)[function.__code__.co_firstlineno :]).partition("async def")[0]
    verb, path = re.search(r"\b(GET|POST) (/\S+)", function.__doc__).groups()
    query = {key: function.__annotations__[arg] for key, arg in re.findall(r'(?m)^ {12}"(\w+)": (\w+),$', source)}
    body = re.search(r"json = type_validate_python\(\s*(?:Union\[)?(\w+)", source)
    pattern = re.sub(r"\{\w+\}", "([^/]+)", re.sub(r"/git/ref/\{ref\}", "/git/ref/(.+)", path))
    return verb, pattern, query, body and body[1]


@cache
def _lines(path):
    with open(path, encoding="utf-8") as file:
        return file.readlines()


def check_request(name, query, body):
    _, _, parameters, schema = operation(name)
    for key, value in query.items():
        assert key in parameters, f"{name} takes no {key}"
        choices = re.findall(r"""["'](\w+)["']""", parameters[key])
        assert not choices or value in choices, f"{name} takes no {key}={value}"
    assert int(query.get("per_page", 1)) <= 100, "a page holds at most 100"
    if schema:
        model = getattr(models, schema)
        assert set(body) <= set(_fields(model)), f"{name} takes no {set(body) - set(_fields(model))}"
        model.model_validate(body, strict=True)
