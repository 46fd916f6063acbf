"""The parameters of a `glslcoop` command as data, and the reading of a plain command line.

Importing click takes as long as compiling a shader. So it is left with help, completion and mistakes, and
`cli/click_bridge.py` makes its objects from the same rows.
"""

from __future__ import annotations

import sys

from glslcoop.base.hints import TYPE_CHECKING, Callable, Sequence

if TYPE_CHECKING:
    from typing import Any


class Parameter:
    """`flags` is empty for a positional argument. An option with no `metavar` or `choices` is a switch.

    `parse` makes the value from the text, or from the list of texts if `repeats`, and may raise `ValueError`.
    A parameter that is not given is not passed to the command, so defaults stand in the command's signature.
    """

    def __init__(
        self,
        name: str,
        flags: str = "",
        help: str = "",
        metavar: str = "",
        choices: Sequence[str] = (),
        repeats: bool = False,
        is_path: bool = False,
        parse: Callable[[Any], object] | None = None,
    ) -> None:
        self.name = name
        self.flags = flags.split()
        self.help = help
        self.metavar = metavar
        self.choices = choices
        self.repeats = repeats
        self.is_path = is_path  # for completion
        self.parse = parse
        self.is_switch = bool(flags) and not metavar and not choices


def read_plain(parameters: Sequence[Parameter], words: Sequence[str]) -> dict[str, Any] | None:
    """The values by name. Nothing if the line is wrong or spelt unusually, and so is click's to read."""
    if sys.platform == "win32" and not set("*?[~%$").isdisjoint("".join(words)):
        return None  # click expands those, since the shell does not
    texts = _sort(parameters, words)
    if texts is None:
        return None
    values: dict[str, Any] = {}
    for parameter, given in texts.items():
        if parameter.choices and not set(given).issubset(parameter.choices):
            return None
        value: object = tuple(given) if parameter.repeats else given[-1]
        if parameter.is_switch:
            value = True
        try:
            values[parameter.name] = value if parameter.parse is None else parameter.parse(value)
        except ValueError:
            return None
    return values


def _sort(parameters: Sequence[Parameter], words: Sequence[str]) -> dict[Parameter, list[str]] | None:
    """The texts that each parameter is given."""
    by_flag = {flag: parameter for parameter in parameters for flag in parameter.flags}
    positional = [parameter for parameter in parameters if not parameter.flags]
    texts: dict[Parameter, list[str]] = {}
    rest = list(reversed(words))
    while rest:
        word = rest.pop()
        flag, equals, joined = word.partition("=")
        if word == "-" or not word.startswith("-"):
            if not positional:
                return None
            parameter = positional[0] if positional[0].repeats else positional.pop(0)
            text = word
        elif word in by_flag and (rest or by_flag[word].is_switch):
            parameter = by_flag[word]
            text = "" if parameter.is_switch else rest.pop()
        elif word.startswith("--") and equals and flag in by_flag and not by_flag[flag].is_switch:
            parameter, text = by_flag[flag], joined
        elif len(word) > 2 and word[:2] in by_flag and not by_flag[word[:2]].is_switch:
            parameter, text = by_flag[word[:2]], word[2:]
        else:
            return None
        texts.setdefault(parameter, []).append(text)
    return texts if all(parameter.repeats for parameter in positional) else None
