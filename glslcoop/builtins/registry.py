"""Which extensions a shader has enabled."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.base.versions import TARGET_ENVS
from glslcoop.builtins.catalog import EXTENSIONS, extension_named
from glslcoop.diagnostics.reporter import Report, Reporter

EXTENSION_NAMES: Final = frozenset(EXTENSIONS)


def suggest_extension(report: Report, name: str) -> None:
    line = f"#extension {name} : require"
    report.help(f"add `{line}` after the `#version` line").fix(None, line)


def _brings(written: str, name: str) -> bool:
    """Whether glslang too turns on the one extension with the other."""
    return written == name or any(_brings(implied, name) for implied in extension_named(written).implies)


class Enabled:
    """The state of the `#extension` directives at some point of a shader."""

    def __init__(self, reporter: Reporter, spirv_version: int) -> None:
        self.reporter = reporter
        self.spirv_version = spirv_version
        self.written: dict[str, str] = {}  # the behaviours that directives have given, but for `disable`
        self.behaviours: dict[str, str] = {}  # of those that are on: the written ones, and what they imply
        self.settled: set[str] = {""}  # whose use needs no report, or no further one

    def set(self, name: str, behaviour: str) -> None:
        if behaviour != "disable":
            self.written[name] = behaviour
            self._turn_on(name, behaviour)
            return
        # What only this extension implied goes with it.
        self.written.pop(name, "")
        before, self.behaviours = self.behaviours, {}
        for other, kept in self.written.items():
            if other in before:
                self._turn_on(other, kept)
        self.behaviours = {on: how for on, how in self.behaviours.items() if on in before and on != name}
        self.settled.difference_update(before)

    def _turn_on(self, name: str, behaviour: str) -> None:
        self.settled.discard(name)
        if behaviour != "warn" or name not in self.behaviours:
            self.behaviours[name] = behaviour
        for implied in extension_named(name).implies + extension_named(name).builds_on:
            self._turn_on(implied, behaviour)

    def has(self, name: str) -> bool:
        return name in self.behaviours or name in self.settled

    def require(self, name: str, span: Span, what: str) -> None:
        """`what` uses the extension. A missing one is reported once, and then counts as enabled."""
        if name in self.settled:
            return
        extension = extension_named(name)
        behaviour = self.behaviours.get(name)
        if behaviour is None:
            report = self.reporter.error(span, "missing-extension", f"{what} needs the extension {name}")
            suggest_extension(report.about(name), name)
            self.set(name, "enable")
            self.settled.update(extension.implies + extension.builds_on)
        else:
            if behaviour == "warn":
                self.reporter.warning(span, "extension", f"{what} uses the extension {name}")
            elif not any(_brings(written, name) for written in self.written):
                report = self.reporter.nonportable(span, f"{what} without the extension {name}")
                suggest_extension(report.about(name), name)
            self.require_spirv(extension.spirv, span, what)
        self.settled.add(name)

    def require_one(self, names: list[str], span: Span, what: str) -> None:
        """Any of these extensions will do. The first is the one to suggest."""
        on = [name for name in names if name in self.written] + [name for name in names if self.has(name)]
        self.require((on or names)[0], span, what)

    def require_spirv(self, version: int, span: Span, what: str) -> None:
        if version > self.spirv_version:
            target = [name for name in TARGET_ENVS if TARGET_ENVS[name] >= version][0]
            message = f"{what} needs SPIR-V 1.{(version >> 8) & 7}, but the target is 1.{(self.spirv_version >> 8) & 7}"
            self.reporter.error(span, "target-version", message).help(f"compile with `--target-env={target}` or later")
            self.spirv_version = version
