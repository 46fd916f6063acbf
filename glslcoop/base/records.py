"""Frozen records, for code that a short command loads.

Importing `dataclasses` and making these classes with it would take a third of the time of `glslcoop check --device`.
"""

from __future__ import annotations

from glslcoop.base.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, ClassVar, Self, dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda kind: kind


@dataclass_transform(frozen_default=True)
class Record:
    """Its fields are the annotations of its class, and their defaults that class's values. It compares by value."""

    field_names: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls.field_names = tuple(cls.__annotations__)

    def __init__(self, *values: object, **named: object) -> None:
        kind, state = type(self), vars(self)
        if len(values) > len(kind.field_names):
            raise TypeError(f"`{kind.__name__}` has only {len(kind.field_names)} fields")
        state.update(zip(kind.field_names, values, strict=False))
        for name in kind.field_names[len(values) :]:
            if name in named:
                state[name] = named.pop(name)
            elif name in vars(kind):
                default = vars(kind)[name]
                state[name] = default.copy() if isinstance(default, dict) else default  # or all would share it
            else:
                raise TypeError(f"`{kind.__name__}` needs `{name}`")
        if named:
            raise TypeError(f"`{kind.__name__}` has no field `{min(named)}`, or is given it twice")

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed."""
        return type(self)(**{**vars(self), **changes})

    def field_values(self) -> tuple[Any, ...]:
        return tuple(vars(self).values())

    def __setstate__(self, state: list[object] | dict[str, object]) -> None:
        """Release 0.1.0 pickled a list of the fields. Those that came later keep their defaults."""
        if isinstance(state, dict):
            Record.__init__(self, **state)
        else:
            Record.__init__(self, *state)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a `{type(self).__name__}` cannot change; `replace` gives a changed copy")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.field_values())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"
