"""Checks a value against a type annotation at run time."""

from enum import StrEnum
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict


def check_type(value, annotation, path="value"):
    """Fails on a missing key, an undeclared key or a wrong type, and names the path to it."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    wrong = f"{path} is {value!r:.100}, which is not {annotation}"
    if annotation is Any:
        return
    if is_typeddict(annotation):
        assert isinstance(value, dict), wrong
        _check_keys(value, annotation, path)
    elif origin in (Union, UnionType):
        _check_union(value, arguments, path)
    elif origin is Literal:
        assert any(type(value) is type(one) and value == one for one in arguments), wrong
    elif origin is list:
        assert isinstance(value, list), wrong
        for index, item in enumerate(value):
            check_type(item, arguments[0], f"{path}[{index}]")
    elif origin is dict:
        assert isinstance(value, dict), wrong
        for key, item in value.items():
            check_type(key, arguments[0], f"a key of {path}")
            check_type(item, arguments[1], f"{path}.{key}")
    elif annotation in (int, float):
        # As in mypy, an int is a float too. A bool is neither, since JSON prints it differently.
        assert isinstance(value, int | annotation) and not isinstance(value, bool), wrong
    elif isinstance(annotation, type) and issubclass(annotation, StrEnum):
        assert value in list(annotation), wrong
    elif annotation in (str, bool, type(None)):
        assert isinstance(value, annotation), wrong
    else:
        raise TypeError(f"{path} is declared as {annotation}, which is not a JSON type.")


def _check_keys(value, typed_dict, path):
    declared = get_type_hints(typed_dict)
    missing = sorted(typed_dict.__required_keys__ - value.keys())
    assert not missing, f"{path} lacks {missing}"
    undeclared = sorted(value.keys() - declared.keys())
    assert not undeclared, f"{path} has undeclared {undeclared}"
    for key, item in value.items():
        check_type(item, declared[key], f"{path}.{key}")


def _check_union(value, alternatives, path):
    failures = []
    for alternative in alternatives:
        try:
            check_type(value, alternative, path)
        except AssertionError as failure:
            failures.append(str(failure))
        else:
            return
    raise AssertionError("; and ".join(failures))
