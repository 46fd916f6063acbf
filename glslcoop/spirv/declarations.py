"""What a module declares before its functions, with specialization values applied.

    declared = Declarations(read(binary), spec={"TM": 16})
    declared.types[id], declared.constants[id], declared.decoration(id, "Binding"), declared.workgroup_size

Looking up an id that is not there raises `SpirvError`, so callers need no checks of their own.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from glslcoop.base.hints import TYPE_CHECKING
from glslcoop.base.records import Record
from glslcoop.spec import grammar, op
from glslcoop.spirv.constants import Spec, SpecializationError, Value, element, encode, fold, scalar_bits
from glslcoop.spirv.reader import Instruction, Module, Operand, SpirvError, ids_among
from glslcoop.spirv.reader import ids as ids
from glslcoop.spirv.scalars import float_name, number
from glslcoop.spirv.types import Field, Type

if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")

MAX_DEPTH = 100
TYPICAL_SUBGROUP_SIZE = 32
TYPICAL_DESCRIPTOR_BYTES = 32  # in a heap; only the device knows
KINDS = {
    op.TypeVoid: "void",
    op.TypeBool: "bool",
    op.TypeInt: "int",
    op.TypeFloat: "float",
    op.TypeVector: "vector",
    op.TypeMatrix: "matrix",
    op.TypeArray: "array",
    op.TypeRuntimeArray: "runtime_array",
    op.TypeStruct: "struct",
    op.TypePointer: "pointer",
    op.TypeImage: "image",
    op.TypeSampler: "sampler",
    op.TypeSampledImage: "sampled_image",
    op.TypeCooperativeMatrixKHR: "coopmat",
    op.TypeCooperativeMatrixNV: "coopmat_nv",
    op.TypeVectorIdEXT: "coopvec",
    op.TypeTensorLayoutNV: "tensor_layout",
    op.TypeTensorViewNV: "tensor_view",
}
SPEC_SCALARS = (op.SpecConstantTrue, op.SpecConstantFalse, op.SpecConstant)
SCALARS = (op.ConstantTrue, op.ConstantFalse, op.Constant, *SPEC_SCALARS)
COMPOSITES = (
    op.ConstantComposite,
    op.SpecConstantComposite,
    op.ConstantCompositeReplicateEXT,
    op.SpecConstantCompositeReplicateEXT,
)


class ById(dict[int, "T"]):
    def __init__(self, what: str) -> None:
        self.what = what

    def __missing__(self, id: int) -> T:
        raise SpirvError(f"damaged SPIR-V: %{id} is used as a {self.what}, but is not defined as one")


class Variable(Record):
    id: int
    name: str
    storage: str  # the storage class; a `BufferBlock` of old is given as StorageBuffer
    type: Type  # of what it holds
    initializer: int  # an id, or 0


class SpecScalar(Record):
    """An instruction with a SpecId. Several may share one: `local_size_x_id = 0` and `constant_id = 0` do."""

    id: int
    spec_id: int
    name: str
    type: Type
    default: int  # bits
    specified: bool


def _typical_length(matrix: Type) -> int:
    return -(-matrix.parameters[1] * matrix.parameters[2] // TYPICAL_SUBGROUP_SIZE)


class Declarations:
    """`matrix_length` gives a matrix type's `length()` where a constant depends on it, as that is up to the device.

    Without an `entry_point`, the first compute shader is taken, or else the first of all.
    """

    def __init__(
        self,
        module: Module,
        spec: Spec | None = None,
        matrix_length: Callable[[Type], int] = _typical_length,
        entry_point: Instruction | None = None,
    ) -> None:
        self.module = module
        self.names: dict[int, str] = {}
        self.member_names: dict[tuple[int, int], str] = {}
        self.decorations: dict[int | tuple[int, int], dict[str, list[int]]] = {}  # by id, or (struct id, member)
        self.types: ById[Type] = ById("type")
        self.constants: ById[Value] = ById("constant")  # see `constants` for the form of a value
        self.variables: ById[Variable] = ById("global variable")
        self.functions: ById[list[Instruction]] = ById("function")  # from OpFunction to OpFunctionEnd
        self.spec_scalars: list[SpecScalar] = []
        self.capabilities: dict[str, Instruction] = {}
        self.extensions: dict[str, Instruction] = {}
        self.modes: dict[str, Instruction] = {}  # the entry point's execution modes
        self._matrix_length = matrix_length

        entries = module.having(op.EntryPoint)
        if not entries:
            raise SpirvError("the SPIR-V module has no entry point")
        self.entry_point = entry_point or min(entries, key=lambda each: each.operands[0].name != "GLCompute")
        self.stage = self.entry_point.operands[0].name  # the execution model
        header = self._split()
        for instruction in header:
            self._annotate(instruction)
        self._given = self._by_spec_id(spec or {})
        for instruction in header:
            self._declare(instruction)

    def decoration(self, target: int | tuple[int, int], name: str) -> int | None:
        """The decoration's first operand (0 if it takes none), or None if the target does not have it."""
        operands = self.decorations.get(target, {}).get(name)
        if operands is None:
            return None
        return operands[0] if operands else 0

    def has(self, target: int | tuple[int, int], name: str) -> bool:
        return name in self.decorations.get(target, ())

    def binding_of(self, variable: Variable) -> tuple[int, int]:
        """Its descriptor set and binding."""
        return self.decoration(variable.id, "DescriptorSet") or 0, self.decoration(variable.id, "Binding") or 0

    def type_of(self, id: int) -> Type:
        definition = self.module.definitions.get(id)
        if definition is None or not definition.type:
            raise SpirvError(f"damaged SPIR-V: %{id} is used as a value, but is not defined as one")
        return self.types[definition.type]

    def integer(self, id: int) -> int:
        """The value of an integer or bool constant, negative if its type says so."""
        bits, type = scalar_bits(self.constants[id]), self.type_of(id)
        return int(number(bits, type.scalar)) if type.kind == "int" else bits

    @cached_property
    def code(self) -> list[Instruction]:
        """The instructions of the functions that the entry point can reach, in the module's order."""
        entry = self.entry_point.operands[1].value
        reached, pending = {entry}, [entry]
        while pending:
            found = ids_among(self.functions[pending.pop()], self.functions)
            pending += found - reached
            reached |= found
        return [each for id, function in self.functions.items() if id in reached for each in function]

    @cached_property
    def used_variables(self) -> set[int]:
        return ids_among(self.code, self.variables)

    @cached_property
    def workgroup_size_source(self) -> Instruction | None:
        """The constant or execution mode that sets the workgroup size."""
        builtin = grammar.by_name("BuiltIn", "WorkgroupSize").value
        for instruction in self.module.having(*COMPOSITES):
            if self.decoration(instruction.result, "BuiltIn") == builtin:
                return instruction
        return self.modes.get("LocalSizeId") or self.modes.get("LocalSize")

    @property
    def workgroup_size_ids(self) -> list[int]:
        """The constants, if any, that make up the workgroup size."""
        source = self.workgroup_size_source
        return [id for id in ids(source) if id in self.constants] if source else []

    @property
    def workgroup_size(self) -> tuple[int, int, int]:
        source = self.workgroup_size_source
        if source is None:
            return 1, 1, 1
        if source.result:
            x, y, z = (scalar_bits(element(self.constants[source.result], axis)) for axis in range(3))
        else:
            x, y, z = (self.integer(o.value) if o.kind == "IdRef" else o.value for o in source.operands[2:])
        return x, y, z

    def _split(self) -> list[Instruction]:
        header: list[Instruction] = []
        current = header
        for instruction in self.module.instructions:
            if instruction.opcode == op.Function:
                current = self.functions[instruction.result] = []
            current.append(instruction)
            if instruction.opcode == op.FunctionEnd:
                current = header
        if current is not header:
            raise SpirvError("damaged SPIR-V: the module ends inside a function")
        return header

    def _annotate(self, instruction: Instruction) -> None:
        if instruction.result:
            return
        opcode, operands, values = instruction.opcode, instruction.operands, instruction.values
        if opcode == op.Name:
            self.names[values[0]] = operands[1].text
        elif opcode == op.MemberName:
            self.member_names[values[0], values[1]] = operands[2].text
        elif opcode in (op.Decorate, op.DecorateId):
            self.decorations.setdefault(values[0], {})[operands[1].name] = values[2:]
        elif opcode == op.MemberDecorate:
            self.decorations.setdefault((values[0], values[1]), {})[operands[2].name] = values[3:]
        elif opcode in (op.GroupDecorate, op.GroupMemberDecorate):
            members = zip(values[1::2], values[2::2], strict=True)
            for target in values[1:] if opcode == op.GroupDecorate else members:
                self.decorations.setdefault(target, {}).update(self.decorations.get(values[0], {}))
        elif opcode == op.Capability:
            self.capabilities[operands[0].name] = instruction
        elif opcode == op.Extension:
            self.extensions[operands[0].text] = instruction
        elif opcode in (op.ExecutionMode, op.ExecutionModeId) and values[0] == self.entry_point.operands[1].value:
            self.modes[operands[1].name] = instruction

    @cached_property
    def spec_names(self) -> dict[int, list[str]]:
        """The names of each SpecId. One that sets the workgroup size also goes by `local_size_x` and so on."""
        names: dict[int, list[str]] = {}
        named = [(id, self.names.get(id)) for id in self.decorations if isinstance(id, int)]
        for source in filter(None, (self.workgroup_size_source, self.modes.get("LocalSizeId"))):
            named += [(id, f"local_size_{axis}") for id, axis in zip(ids(source)[-3:], "xyz", strict=False)]
        for id, name in named:
            spec_id = self.decoration(id, "SpecId")
            if spec_id is not None:
                known = names.setdefault(spec_id, [])
                known += [name] if name and name not in known else []
        return dict(sorted(names.items()))

    def own_part(self, spec: Spec) -> dict[int | str, int | float | bool]:
        """Of values that are meant for several modules, those for constants that this one has."""
        known = {key for spec_id, names in self.spec_names.items() for key in (spec_id, str(spec_id), *names)}
        return {key: value for key, value in spec.items() if key in known}

    def _label(self, spec_id: int) -> str:
        names = self.spec_names[spec_id]
        return f"`{names[0]}` (id {spec_id})" if names else f"id {spec_id}"

    def _by_spec_id(self, spec: Spec) -> dict[int, object]:
        given: dict[int, object] = {}
        for key, value in spec.items():
            wanted = int(key) if isinstance(key, str) and key.isdecimal() and len(key) <= 10 else key
            matches = [spec_id for spec_id, names in self.spec_names.items() if wanted == spec_id or wanted in names]
            if not matches:
                known = ", ".join(map(self._label, self.spec_names)) or "none"
                raise SpecializationError(f"there is no specialization constant {key!r}; the module has {known}")
            for spec_id in matches:
                if spec_id in given:
                    raise SpecializationError(f"specialization constant {self._label(spec_id)} is given twice")
                given[spec_id] = value
        return given

    def _declare(self, instruction: Instruction) -> None:
        opcode, id, values = instruction.opcode, instruction.result, instruction.values
        if opcode == op.TypeForwardPointer:
            self.types.setdefault(values[0], Type(values[0], "pointer")).measure()
        elif instruction.name.startswith("Type") and id:
            self._declare_type(instruction)
        elif opcode in SCALARS:
            self.constants[id] = self._scalar(instruction)
        elif opcode in COMPOSITES:
            self.constants[id] = tuple(self.constants[part] for part in values) or 0
        elif opcode in (op.ConstantNull, op.Undef):
            self.constants[id] = 0
        elif opcode == op.ConstantSizeOfEXT:
            self.constants[id] = TYPICAL_DESCRIPTOR_BYTES
        elif opcode == op.SpecConstantOp:
            self.constants[id] = self._operation(instruction)
        elif opcode == op.Variable:
            type, storage = self.types[instruction.type].inner, instruction.operands[0].name
            if storage == "Uniform" and self.has(type.innermost.id, "BufferBlock"):
                storage = "StorageBuffer"
            self.variables[id] = Variable(id, self.names.get(id, ""), storage, type, values[1] if values[1:] else 0)
        elif opcode == op.UntypedVariableKHR:
            type = self.types[values[1] if values[1:] else instruction.type]  # a descriptor heap has no type
            storage = instruction.operands[0].name
            self.variables[id] = Variable(id, self.names.get(id, ""), storage, type, values[2] if values[2:] else 0)

    def _scalar(self, instruction: Instruction) -> int:
        type, id = self.types[instruction.type], instruction.result
        if type.kind not in ("bool", "int", "float"):
            raise SpirvError(f"damaged SPIR-V: the scalar constant %{id} has type `{type}`")
        bits = int(instruction.opcode in (op.ConstantTrue, op.SpecConstantTrue))
        if instruction.operands:
            bits = instruction.operands[0].value % (1 << type.width)
        spec_id = self.decoration(id, "SpecId")
        if spec_id is None or instruction.opcode not in SPEC_SCALARS:
            return bits
        name = self.names.get(id) or next(iter(self.spec_names[spec_id]), "")
        self.spec_scalars.append(SpecScalar(id, spec_id, name, type, bits, spec_id in self._given))
        return encode(self._given[spec_id], type, self._label(spec_id)) if spec_id in self._given else bits

    def _operation(self, instruction: Instruction) -> Value:
        name = Operand("Op", instruction.operands[0].value).name
        if name.startswith("CooperativeMatrixLength"):
            matrix = self.types[instruction.operands[1].value]
            if not matrix.kind.startswith("coopmat"):
                raise SpirvError(f"damaged SPIR-V: `Op{name}` is applied to `{matrix}`")
            return self._matrix_length(matrix) % (1 << 32)
        operands = [(self.type_of(id), self.constants[id]) for id in ids(instruction)]
        literals = [operand.value for operand in instruction.operands if operand.kind == "LiteralInteger"]
        return fold(name, self.types[instruction.type], operands, literals)

    def _declare_type(self, instruction: Instruction) -> None:
        id, values = instruction.result, instruction.values
        kind = KINDS.get(instruction.opcode, instruction.name.removeprefix("Type"))
        type = self.types.get(id) or Type(id, kind)
        if id in self.types and not (type.kind == kind == "pointer" and type.element is None):
            raise SpirvError(f"damaged SPIR-V: type %{id} is defined twice")
        type.name, type.stride = self.names.get(id, ""), self.decoration(id, "ArrayStride") or 0
        if kind == "bool":
            type.scalar, type.width = "bool", 32
        elif kind in ("int", "float"):
            type.width = values[0]
            if not 0 < type.width <= 64:
                raise SpirvError(f"numbers of {type.width} bits are not supported")
            if kind == "float":
                type.scalar = float_name(*values)
            else:
                type.scalar = f"{'s' if values[1] else 'u'}{type.width}"
        elif kind == "struct":
            type.fields = [self._field((id, index), self.types[member]) for index, member in enumerate(values)]
            type.depth = 1 + max((member.type.depth for member in type.fields), default=0)
        elif kind == "pointer":
            type.storage, type.element = instruction.operands[0].name, self.types[values[1]]
        elif instruction.opcode == op.TypeUntypedPointerKHR:
            type.storage = instruction.operands[0].name
        elif kind in ("tensor_layout", "tensor_view"):
            type.parameters = tuple(map(self.integer, values))
        elif instruction.opcode in KINDS and values:
            inner = type.element = self.types[values[0]]
            type.scalar, type.width, type.depth = inner.scalar, inner.width, inner.depth + 1
            rest = tuple(
                self.integer(o.value) if o.kind.startswith("Id") else o.value for o in instruction.operands[1:]
            )
            if kind in ("vector", "matrix", "array", "coopvec"):
                type.count = rest[0]
            else:
                type.parameters = rest
            if kind == "matrix" and inner.kind != "vector":
                raise SpirvError(f"damaged SPIR-V: the columns of matrix type %{id} are not vectors")
        if type.depth > MAX_DEPTH:
            raise SpirvError(f"types nested more than {MAX_DEPTH} deep are not supported")
        type.measure()
        self.types[id] = type

    def _field(self, member: tuple[int, int], type: Type) -> Field:
        return Field(
            self.member_names.get(member, ""),
            type,
            self.decoration(member, "Offset"),
            self.decoration(member, "MatrixStride") or 0,
            self.has(member, "RowMajor"),
            self.has(member, "NonWritable"),
            self.has(member, "NonReadable"),
        )
