"""A command as data, so that a plain command line can be run without click."""

from __future__ import annotations

from glslcoop.arguments.parameters import Parameter
from glslcoop.base.hints import Callable, Sequence


class UsageError(Exception):
    """The command line is wrong: the command ends with its usage, this message and status 2."""


class Command:
    """The help is the docstring of `function`, which gets the parameters that were given as keywords."""

    def __init__(self, name: str, function: Callable[..., None], parameters: Sequence[Parameter]) -> None:
        self.name = name
        self.function = function
        self.parameters = parameters
