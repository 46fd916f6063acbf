"""GL_NV_cooperative_matrix2 and GL_NV_cooperative_matrix_decode_vector."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.numbers import product
from glslcoop.base.versions import SPIRV_1_3
from glslcoop.builtins.constants import CLAMP_MODES, REDUCTIONS
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.families import instantiate
from glslcoop.builtins.recipes import BuiltinCall, Refused
from glslcoop.builtins.signatures import extent
from glslcoop.ir.builder import spelling
from glslcoop.ir.folding import known
from glslcoop.ir.tree import CONST, WORKGROUP_MEMORY, Callback, Expr, Function, Static, Word
from glslcoop.ir.types import FLOATING, LONG_VECTOR, UINT, VOID, Array, Family, FamilyType, Reference, Slot, Type

_ADDRESSING: Final = {"view": 1, "decode": 2, "decodeVector": 4}  # SPIR-V's tensor addressing operands
_BY_ROW: Final = 1
_BY_COLUMN: Final = 2
_BY_QUAD: Final = 4
_DIMENSIONS: Final = Slot("dimensions", most=5)


class LayoutFamily(Family):
    def defaults(self, given: list[int]) -> list[int]:
        return [0] if len(given) == 1 else []


class ViewFamily(Family):
    def defaults(self, given: list[int]) -> list[int]:
        return [0, 0, *range(min(given[0], 5))][len(given) :] if given else []

    def arity(self, values: list[int]) -> int:
        return 2 + min(max(values[0], 1), 5) if values else 3

    def objection(self, values: list[int]) -> str:
        axes = [axis for axis in values[2:] if axis >= 0]
        if len(set(axes)) == len(axes) and all(axis < values[0] for axis in axes):
            return ""
        return f"a view's axes must be the numbers from 0 to {values[0] - 1}, each once"


LAYOUT: Final = LayoutFamily(
    "tensorLayoutNV",
    "TypeTensorLayoutNV",
    "",
    [_DIMENSIONS, Slot("clamp mode", {value: name for name, value in CLAMP_MODES.items()})],
)
VIEW: Final = ViewFamily(
    "tensorViewNV",
    "TypeTensorViewNV",
    "",
    [_DIMENSIONS, Slot("flag", {0: "false", 1: "true"}), *[Slot("axis", least=0, most=4)] * 5],
)


def _create(call: BuiltinCall) -> Expr:
    family = LAYOUT if "Layout" in call.name else VIEW
    values = [
        (value, span) for value, span in zip(call.arguments, call.spans, strict=True) if isinstance(value, Static)
    ]
    type = instantiate(call.build, call.reporter, call.span, family, VOID, values)
    return call.intrinsic(call.opcode(call.row.recipe[1]), type, [])


def _per_dimension(call: BuiltinCall) -> Expr:
    dimensions = call.generic("t").arguments[0]
    each = "an offset and a span" if call.name.startswith("slice") else "one value"
    wanted = dimensions.integer * (2 if call.name.startswith("slice") else 1)
    if len(call.rest()) != wanted:
        message = f"`{call.name}` takes {each} for each of {dimensions.integer} dimensions, but got {len(call.rest())}"
        raise Refused(call.reporter.error(call.span, "argument-count", message))
    return call.lower()


def _callback(call: BuiltinCall, name: str, result: Type | None, parameters: list[Type | None]) -> Function:
    """The function that an argument names, once its signature is checked. None leaves a type to the caller."""
    argument = call.get(name)
    assert isinstance(argument, Callback)
    function = argument.function
    problem = ""
    if result is not None and function.result is not result:
        problem = f"return `{result.name}`, but returns `{function.result.name}`"
    elif len(function.parameters) != len(parameters):
        problem = f"take {len(parameters)} parameters, but takes {len(function.parameters)}"
    for position, (parameter, type) in enumerate(zip(function.parameters, parameters), 1):  # noqa: B905
        actual = parameter.variable.type
        if not problem and type is not None and actual is not type:
            problem = f"take `{type.name}` as parameter {position}, but takes `{actual.name}`"
        if not problem and not parameter.variable.access & CONST:
            problem = f"declare parameter {position} `const in`"
    if problem:
        raise _bad_callback(call, name, function, problem)
    return function


def _bad_callback(call: BuiltinCall, name: str, function: Function, problem: str) -> Refused:
    refusal = call.refuse(name, f"for `{call.name}`, `{function.name}` must {problem}")
    refusal.report.note(function.span, f"`{function.name}` is declared here")
    return refusal


def _decoder(call: BuiltinCall, name: str, result: Type | None) -> Function:
    dimensions = call.generic("layout").arguments[0]
    coordinates = call.build.array(UINT, dimensions)
    function = _callback(call, name, result, [None, coordinates, coordinates])
    if not isinstance(function.parameters[0].variable.type, Reference):
        raise _bad_callback(call, name, function, "take a buffer reference as parameter 1")
    if call.place("buf").storage == WORKGROUP_MEMORY:
        raise call.refuse("buf", "a decode function reads from a buffer, not from shared memory")
    return function


def _transfer(call: BuiltinCall) -> Expr:
    component = call.get("m").type.component
    capabilities = ["CooperativeMatrixTensorAddressingNV"]
    operands = [call.get(name) for name in _ADDRESSING if call.has(name)]
    if call.has("decode"):
        _decoder(call, "decode", component)
        capabilities.append("CooperativeMatrixBlockLoadsNV")
    if call.has("decodeVector"):
        function = _decoder(call, "decodeVector", None)
        eight = call.build.generic(LONG_VECTOR, component, [call.build.literal_size(8)])
        if function.result not in (component.shapes[2], component.shapes[4], eight):
            problem = f"return a vector of 2, 4 or 8 `{component.name}`, but returns `{function.result.name}`"
            raise _bad_callback(call, "decodeVector", function, problem)
        capabilities.append("CooperativeMatrixDecodeVectorNV")
    mask = sum([bit for name, bit in _ADDRESSING.items() if call.has(name)])
    return call.lower([Word(mask), *operands], capabilities)


def reduce(call: BuiltinCall) -> Expr:
    source, result = call.generic("m"), call.generic("result")
    vendor = call.name.removeprefix("coopMatReduce")
    if source.kind < FLOATING and vendor == "NV":
        raise call.refuse("m", f"only floating-point matrices can be reduced, but `m` holds `{source.component.name}`")
    call.check_among("mask", "a reduction", REDUCTIONS[vendor])
    mask = call.known("mask") or 0
    for slot, noun, keeping in ((1, "rows", _BY_ROW), (2, "columns", _BY_COLUMN)):
        before, after = source.arguments[slot], result.arguments[slot]
        if mask == keeping and before is not after:
            message = f"`m` {extent(source)}, so `result` needs {spelling(before)} {noun}, but has {spelling(after)}"
            raise call.refuse("result", message)
        if mask == _BY_QUAD and (before is after or None not in (known(before), known(after))):
            if before is after or before.integer != product(2, after.integer):
                message = f"`m` {extent(source)}, so a 2×2 reduction's `result` is half that, but it {extent(result)}"
                raise call.refuse("result", message)
    _callback(call, "combine", source.component, [source.component, source.component])
    return call.lower([Word(mask), call.get("combine")])


def per_element(call: BuiltinCall) -> Expr:
    matrix = call.generic("m")
    parameters: list[Type | None] = [UINT, UINT, matrix.component]
    for position, extra in enumerate(call.rest(), 3):
        type = extra.type
        if isinstance(type, FamilyType) and type.family.shape == "matrix" and type is not matrix:
            message = f"a further matrix must be a `{matrix.name}` too, but this is `{type.name}`"
            raise Refused(call.reporter.error(call.spans[position], "argument-type", message))
        if isinstance(type, Array) and type.size is None:
            message = "an array without a size is not a value"
            raise Refused(call.reporter.error(call.spans[position], "not-a-value", message))
        parameters.append(matrix.component if type is matrix else type)
    function = _callback(call, "operation", matrix.component, parameters)
    if any(parameter.by_reference for parameter in function.parameters):
        raise _bad_callback(call, "operation", function, "take no image, texture or sampler")
    return call.lower(call.rest())


def _load_row(extra: str) -> str:
    return f"""
coopMatLoadTensorNV(inout coopmat m, read array buf, offset element, tensorLayoutNV layout{extra}) -> void:
    @transfer m := CooperativeMatrixLoadTensorNV &buf[element] m layout memory together:matrix tensor(buf,element)
"""


def _store_row(extra: str) -> str:
    return f"""
coopMatStoreTensorNV(coopmat m, write array buf, offset element, tensorLayoutNV layout{extra}) -> void:
    @transfer CooperativeMatrixStoreTensorNV &buf[element] m layout memory together:matrix tensor(buf,element)
"""


_VIEWS: Final = ["", ", tensorViewNV view"]
_ROWS: Final = """
createTensorLayoutNV(const uint dimensions, const uint mode = 0) -> void: @create CreateTensorLayoutNV
setTensorLayoutBlockSizeNV(tensorLayoutNV t, uint ...) -> t: @per_dimension TensorLayoutSetBlockSizeNV
setTensorLayoutDimensionNV(tensorLayoutNV t, uint ...) -> t: @per_dimension TensorLayoutSetDimensionNV
setTensorLayoutStrideNV(tensorLayoutNV t, uint ...) -> t: @per_dimension TensorLayoutSetStrideNV
sliceTensorLayoutNV(tensorLayoutNV t, uint ...) -> t: @per_dimension TensorLayoutSliceNV
setTensorLayoutClampValueNV(tensorLayoutNV t, uint value) -> t: TensorLayoutSetClampValueNV
createTensorViewNV(const uint dimensions, const bool hasDimensions = 0, const uint ...) -> void:
    @create CreateTensorViewNV
setTensorViewDimensionsNV(tensorViewNV t, uint ...) -> t: @per_dimension TensorViewSetDimensionNV
setTensorViewStrideNV(tensorViewNV t, uint ...) -> t: @per_dimension TensorViewSetStrideNV
setTensorViewClipNV(tensorViewNV t, uint rowOffset, uint rowSpan, uint columnOffset, uint columnSpan) -> t:
    TensorViewSetClipNV
coopMatReduceNV(out coopmat<E,S,R,C,2> result, coopmat<E,S,M,N,2> m, literal int mask, function combine) -> void:
    @reduce result := CooperativeMatrixReduceNV m +SPV_NV_cooperative_matrix2 together:matrix
coopMatPerElementNV(out coopmat<E,S,M,N,U> result, coopmat<E,S,M,N,U> m, function operation, any ...) -> void:
    @per_element result := CooperativeMatrixPerElementOpNV m operation +SPV_NV_cooperative_matrix2 together:matrix
coopMatTransposeNV(out coopmat<E,S,N,M,1> result, coopmat<E,S,M,N,2> m) -> void:
    result := CooperativeMatrixTransposeNV m together:matrix
"""

EXTENSIONS: Final[list[Extension]] = [
    Extension(
        "GL_NV_cooperative_matrix2",
        implies="GL_KHR_cooperative_matrix",
        spirv=SPIRV_1_3,
        families=[LAYOUT, VIEW],
        rows=_ROWS + "".join([_load_row(v) + _load_row(v + ", function decode") + _store_row(v) for v in _VIEWS]),
        hooks={
            "create": _create,
            "per_dimension": _per_dimension,
            "transfer": _transfer,
            "reduce": reduce,
            "per_element": per_element,
        },
    ),
    Extension(
        "GL_NV_cooperative_matrix_decode_vector",
        builds_on="GL_NV_cooperative_matrix2",
        rows="".join([_load_row(view + ", function decode, function decodeVector") for view in _VIEWS]),
        hooks={"transfer": _transfer},
    ),
]
