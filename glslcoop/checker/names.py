"""What a name means when no declaration gives it: a built-in type or value, or a misspelling."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.builtins.catalog import FAMILIES, FUNCTIONS, VALUES, extension_named
from glslcoop.checker import portability
from glslcoop.checker.builtin_types import builtin_type
from glslcoop.checker.context import BAD, Context
from glslcoop.checker.state import Symbol
from glslcoop.diagnostics.reporter import Report
from glslcoop.ir.folding import integer
from glslcoop.ir.stages import COMPUTE, WORKGROUP_STAGES
from glslcoop.ir.tree import INPUT, Expr, Interface, Spec, Static, Variable
from glslcoop.ir.types import INT, NUMERIC, UINT, Struct
from glslcoop.spec import op
from glslcoop.spec.resources import DEFAULT_LIMITS
from glslcoop.syntax import nodes

_CANDIDATES: Final = 500  # of the latest names, for a suggestion; more would slow a shader with many errors
_VECTOR_LIMITS: Final = {
    "gl_MaxComputeWorkGroupCount": "MaxComputeWorkGroupCount{}",
    "gl_MaxComputeWorkGroupSize": "MaxComputeWorkGroupSize{}",
    "gl_MaxMeshWorkGroupSizeNV": "MaxMeshWorkGroupSize{}_NV",
    "gl_MaxTaskWorkGroupSizeNV": "MaxTaskWorkGroupSize{}_NV",
}


def builtin_value(c: Context, node: Span) -> Expr:
    name = node.first_text
    value = c.meanings.values.get(name)
    if name in VALUES:
        c.enabled.require(VALUES[name], node, f"`{name}`")
        portability.check_constant(c, name, node)
    if value is None and name not in VALUES and name != "gl_WorkGroupSize" and name.startswith("gl_"):
        from glslcoop.checker import stage_builtins

        if stage_builtins.is_known(name):
            value = stage_builtins.value(c, node)  # a new node for each use, if it is a member
    if value is None:
        value = _new_value(c, name, node)
        if value is not BAD:
            c.meanings.values[name] = value
    c.reporter.record(node, value)
    return value


def _new_value(c: Context, name: str, span: Span) -> Expr:
    extension = extension_named(VALUES[name]) if name in VALUES else None
    if (
        name.startswith("gl_M")
        and name[3:] in DEFAULT_LIMITS
        and (extension is not None or name.endswith(("NV", "EXT")))
    ):
        return integer(INT, c.limit(name[3:]))
    if extension is not None and name not in extension.variables:
        return extension.constant(name)
    if extension is not None:
        return _variable(c, name, extension.variables[name], span)
    if name in _VECTOR_LIMITS:
        return c.build.construct(
            INT.shapes[3], [integer(INT, c.limit(_VECTOR_LIMITS[name].replace("{}", axis))) for axis in "XYZ"]
        )
    if name == "gl_WorkGroupSize":
        if not c.require_stage(WORKGROUP_STAGES, span, f"`{name}`"):
            return BAD
        if not c.declarations.workgroup_settings:
            if c.reporter.errors and isinstance(c.program.workgroup_span, nodes.Variables):  # it had a mistake
                return BAD
            message = "`gl_WorkGroupSize` is used before `layout(local_size_x = ...) in;` declares it"
            return c.error(span, "missing-mode", message)
        return c.build.construct(UINT.shapes[3], [*workgroup_size(c)])
    if name in FUNCTIONS:
        return c.error(span, "not-a-value", f"the built-in function `{name}` can only be called")
    if name in FAMILIES or builtin_type(c, name, span) is not None:
        return c.error(span, "not-a-value", f"`{name}` is a type, but a value is needed here")
    report_unknown(c, span, "name")
    return BAD


def _variable(c: Context, name: str, row: str, span: Span) -> Expr:
    """A built-in variable that describes the workgroup or the subgroup."""
    type, builtin = row.split()
    is_everywhere = builtin.startswith("Subgroup") and builtin != "SubgroupId"
    if not is_everywhere and not c.require_stage(WORKGROUP_STAGES, span, f"`{name}`"):
        return BAD
    variable = Variable(name, NUMERIC[type], INPUT, 0, span)
    variable.interface = interface = Interface()
    interface.builtin = builtin
    if c.stage is COMPUTE:
        return c.io.variables.setdefault((INPUT, builtin), variable)
    from glslcoop.checker.stage_builtins import adopt

    return adopt(c, variable)


def workgroup_size(c: Context) -> list[Static]:
    sizes = c.program.workgroup_size
    for axis in "xyz"[len(sizes) :]:
        size: Static = integer(UINT, c.declarations.workgroup_settings.get(f"local_size_{axis}", 1))
        spec_id = c.declarations.workgroup_settings.get(f"local_size_{axis}_id")
        if spec_id is not None:
            size = constant = Spec(size, op.SpecConstant, [])
            constant.spec_id = spec_id
        sizes.append(size)
    return sizes


def report_unknown(c: Context, node: Span, kind: str) -> None:
    name = node.first_text
    candidates = {"type": [*NUMERIC, *FAMILIES], "function": [*FUNCTIONS, *NUMERIC], "name": [*VALUES]}[kind]
    if name.startswith("gl_"):
        from glslcoop.builtins.stage_variables import NAMES

        candidates = NAMES + candidates
    declared = [known for known in c.scopes.declared[-_CANDIDATES:] if c.scopes.names[known].value is not BAD]
    candidates += ["gl_WorkGroupSize", "return", "break", "continue", *reversed(declared)]
    owners = [known for known in declared if _has_member(c.scopes.names[known], name)] if kind == "name" else []
    meant = f"{owners[-1]}.{name}" if owners else nearest(name, candidates)
    missing = c.unsupported_extensions
    if meant or True not in missing.values():  # or else the missing extension's error covers it
        report = suggest(c.reporter.error(node, "unknown-name", f"unknown {kind} `{name}`"), meant)
        if missing and not meant:
            report.note(None, f"it may belong to {next(iter(missing))}, which is not supported")
    else:
        c.poison(node.first)
    if kind != "function":
        c.poison(node.first)


def _has_member(symbol: Symbol, name: str) -> bool:
    type = None if symbol.value is None or symbol.member >= 0 else symbol.value.type
    return isinstance(type, Struct) and type.block and name in type.indices


def suggest(report: Report, meant: str) -> Report:
    """Offers `meant`, if there is one, in place of the name at which the report starts."""
    return report.help(f"did you mean `{meant}`?").fix(report.span.first, meant) if meant else report


def near_name(name: str, candidates: list[str]) -> str:
    meant = nearest(name, candidates)
    return f"did you mean `{meant}`?" if meant else ""


def nearest(name: str, candidates: list[str]) -> str:
    """The first candidate among those that the fewest edits would turn into `name`, if any is near."""
    wanted = name.lower()
    best, most = "", min(len(name) // 4 + (len(name) == 3), 3)
    letters = set(wanted)
    for candidate in candidates[: 2 * _CANDIDATES]:
        if abs(len(candidate) - len(name)) <= most and len(letters.symmetric_difference(candidate.lower())) <= 2 * most:
            edits = _edit_distance(wanted, candidate.lower(), most)
            if edits <= most:
                best, most = candidate, edits - 1
    return best


def _edit_distance(a: str, b: str, most: int) -> int:
    """How many letters must be added, dropped, changed or swapped to turn `a` into `b`; at most `most` + 1."""
    start, shorter = 0, min(len(a), len(b))
    while start < shorter and a[start] == b[start]:
        start += 1
    if start == shorter or abs(len(a) - len(b)) > most:
        return min(abs(len(a) - len(b)), most + 1)
    if most == 0:
        return 1
    rests = [(1, 1), (0, 1), (1, 0)]
    if a[start : start + 2] == b[start : start + 2][::-1]:
        rests.append((2, 2))
    return 1 + min([_edit_distance(a[start + i :], b[start + j :], most - 1) for i, j in rests])
