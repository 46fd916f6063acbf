"""A fragment shader that loads its inputs from buffers and stores its outputs in others.

Its interface variables become private ones. A new entry point fills them for its pixel, calls the old one, and copies
the outputs. So an input can be any array of pixels, and its derivatives are still those between real neighbours. A
fragment that is discarded, or is a helper, stores nothing.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from glslcoop.base.versions import SPIRV_1_3, SPIRV_1_4
from glslcoop.runtime.drawing.varyings import Varying, interface_variables
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.launch.texels import Array
from glslcoop.spec import op
from glslcoop.spec.layout import round_up
from glslcoop.spirv.accesses import ACCESS_CHAINS
from glslcoop.spirv.declarations import Declarations
from glslcoop.spirv.editing import Editor, enumerant, string
from glslcoop.spirv.types import SUBPASS_DIM

INTERFACE_DECORATIONS = frozenset(
    "Block BuiltIn Centroid Component Flat Index Invariant Location NoPerspective PerPrimitiveEXT Sample".split()
)
DEPTH_MODES = ("DepthReplacing", "DepthGreater", "DepthLess", "DepthUnchanged")
CONVERSIONS = {"f": op.FConvert, "i": op.SConvert, "u": op.UConvert}
SAMPLED = 1
UNKNOWN_DEPTH = 2  # which keeps an attachment's type apart from those of the shader's own textures
NARROW = {"f16": "Float16", "s16": "Int16", "u16": "Int16"}
STORAGE_BUFFERS = "SPV_KHR_storage_buffer_storage_class"


def with_buffers(
    binary: bytes, declared: Declarations, arrays: Mapping[Varying, Array], size: tuple[int, int], first_binding: int
) -> bytes:
    """`arrays` get the bindings of set 0 from `first_binding` on, in their order."""
    return _Rewriter(Editor(binary, declared), size).rewrite(arrays, first_binding)


class _Rewriter:
    def __init__(self, editor: Editor, size: tuple[int, int]) -> None:
        self.editor, self.declared = editor, editor.declared
        self.size = size
        self.uint, self.float = editor.type(op.TypeInt, 32, 0), editor.type(op.TypeFloat, 32)
        variables = [each for way in ("Input", "Output") for each in interface_variables(self.declared, way)]
        self.moved = {each.id: each for each in variables}
        self.buffers: list[int] = []

    def rewrite(self, arrays: Mapping[Varying, Array], first_binding: int) -> bytes:
        editor, old_entry = self.editor, self.declared.entry_point.operands[1].value
        self._make_private()
        self._drop_decorations()
        position = self._position_variable()
        self._fetch_attachments(position)
        void = editor.type(op.TypeVoid)
        entry = self._emit(op.Function, void, 0, editor.type(op.TypeFunction, void))
        self._emit(op.Label, 0)
        pixel = self._pixel(position)
        bindings = {each: first_binding + index for index, each in enumerate(arrays)}
        self._copy_all("Input", arrays, bindings, pixel)
        self._emit(op.FunctionCall, void, old_entry)
        # What is wrong with an output is reported at the last line of the shader's entry point.
        for line in [each for each in self.declared.functions[old_entry] if each.opcode == op.Line][-1:]:
            editor.add("functions", op.Line, *line.values)
        self._copy_all("Output", arrays, bindings, pixel)
        editor.add("functions", op.Return)
        editor.add("functions", op.FunctionEnd)
        self._replace_entry(old_entry, entry, position)
        if self.declared.module.version < SPIRV_1_3 and STORAGE_BUFFERS not in self.declared.extensions:
            editor.add("extensions", op.Extension, *string(STORAGE_BUFFERS))
        return editor.binary()

    def _emit(self, opcode: int, type: int, *operands: int) -> int:
        return self.editor.define("functions", opcode, type, *operands)

    def _make_private(self) -> None:
        editor, private = self.editor, enumerant("StorageClass", "Private")
        for instruction, written in editor.instructions("capabilities"):
            if instruction.operands[0].name == "StorageInputOutput16":
                written[:] = [[op.Capability, enumerant("Capability", each)] for each in self._narrow_types()]
        for instruction, written in editor.instructions("globals"):
            if instruction.result in self.moved:
                pointer = editor.new_id()
                written[0][1], written[0][3] = pointer, private
                written.insert(0, [op.TypePointer, pointer, private, self.moved[instruction.result].type.id])
        pointers = set(self.moved)
        for instruction, written in editor.instructions("functions"):
            values = instruction.values
            if instruction.opcode in ACCESS_CHAINS and values[0] in pointers:
                pointers.add(instruction.result)
                written[0][1] = editor.pointer("Private", self.declared.types[instruction.type].inner.id)
            elif instruction.opcode == op.ExtInst:
                name = self.declared.module.extended_name(instruction)
                if name == "InterpolateAtOffset":
                    raise RunError("`interpolateAtOffset` needs a rasteriser, and `draw` has none")
                if name.startswith("InterpolateAt"):  # a pixel has one sample, at its centre
                    written[0] = [op.Load, instruction.type, instruction.result, values[2]]

    def _narrow_types(self) -> list[str]:
        """The capabilities without which the interface's 16-bit numbers cannot be private."""
        scalars = {part.scalar for each in self.moved.values() for part in each.type.parts()}
        return sorted({NARROW[each] for each in scalars & NARROW.keys()} - self.declared.capabilities.keys())

    def _drop_decorations(self) -> None:
        targets = {*self.moved, *(part.id for each in self.moved.values() for part in each.type.parts())}
        for instruction, written in self.editor.instructions("decorations"):
            names = {operand.name for operand in instruction.operands if operand.kind == "Decoration"}
            if names & INTERFACE_DECORATIONS and instruction.operands[0].value in targets:
                written.clear()

    def _position_variable(self) -> int:
        builtin = enumerant("BuiltIn", "FragCoord")
        for id in self.declared.variables:
            if self.declared.decoration(id, "BuiltIn") == builtin:
                return id
        variable = self.editor.variable("Input", self.editor.type(op.TypeVector, self.float, 4))
        self.editor.decorate(variable, "BuiltIn", builtin)
        return variable

    def _fetch_attachments(self, position: int) -> None:
        """An input attachment becomes a texture, of which each fragment fetches its own texel."""
        editor, types = self.editor, self.declared.types
        attachments = {id for id, type in types.items() if type.kind == "image" and type.parameters[0] == SUBPASS_DIM}
        if not attachments:
            return
        for instruction, written in (*editor.instructions("capabilities"), *editor.instructions("decorations")):
            names = {each.name for each in instruction.operands if each.kind in ("Capability", "Decoration")}
            if names & {"InputAttachment", "InputAttachmentIndex"}:
                written.clear()
        for instruction, written in editor.instructions("globals"):
            if instruction.result in attachments:
                written[0][3:5] = enumerant("Dim", "2D"), UNKNOWN_DEPTH
                written[0][7] = SAMPLED
        vec4, vec2 = (editor.type(op.TypeVector, self.float, count) for count in (4, 2))
        uvec2 = editor.type(op.TypeVector, self.uint, 2)
        for instruction, written in editor.instructions("functions"):
            if instruction.opcode == op.ImageRead and self.declared.type_of(instruction.values[0]).id in attachments:
                centre, pair, pixel = (editor.new_id() for _ in range(3))
                written[0][0], written[0][4] = op.ImageFetch, pixel
                written[:0] = [
                    [op.Load, vec4, centre, position],
                    [op.VectorShuffle, vec2, pair, centre, centre, 0, 1],
                    [op.ConvertFToU, uvec2, pixel, pair],
                ]

    def _pixel(self, position: int) -> list[int]:
        """Its x and y."""
        centre = self._emit(op.Load, self.editor.type(op.TypeVector, self.float, 4), position)
        axes = [self._emit(op.CompositeExtract, self.float, centre, axis) for axis in (0, 1)]
        return [self._emit(op.ConvertFToU, self.uint, each) for each in axes]

    def _copy_all(
        self, way: str, arrays: Mapping[Varying, Array], bindings: Mapping[Varying, int], pixel: list[int]
    ) -> None:
        editor, uint = self.editor, self.uint
        width, height = (round_up(side, 2) for side in self.size) if way == "Input" else self.size
        index = self._emit(op.IAdd, uint, self._emit(op.IMul, uint, pixel[1], editor.unsigned(width)), pixel[0])
        if way == "Input":  # a device may start helpers beyond the last quad
            inside = self._emit(op.ULessThan, editor.type(op.TypeBool), index, editor.unsigned(width * height))
            index = self._emit(op.Select, uint, inside, index, editor.unsigned(0))
        for varying, array in arrays.items():
            if varying.variable.storage == way:
                stride = 0 if array.shape == varying.shape else math.prod(varying.shape)
                self._copy(varying, bindings[varying], self._emit(op.IMul, uint, index, editor.unsigned(stride)))

    def _copy(self, varying: Varying, binding: int, first: int) -> None:
        """Between the private variable and its buffer, whose element `first` is this pixel's first."""
        editor, own = self.editor, varying.scalar.id
        is_input, kind = varying.variable.storage == "Input", varying.dtype.kind
        stored = own
        if varying.stored != varying.dtype:
            stored = self.float if kind == "f" else editor.type(op.TypeInt, 32, int(kind == "i"))
        buffer = self._buffer(varying, binding, stored, is_input)
        for number, indices in enumerate(np.ndindex(varying.shape)):
            path = map(editor.unsigned, (*varying.path, *indices))
            private = self._emit(op.AccessChain, editor.pointer("Private", own), varying.variable.id, *path)
            place = editor.unsigned(0), self._emit(op.IAdd, self.uint, first, editor.unsigned(number))
            element = self._emit(op.AccessChain, editor.pointer("StorageBuffer", stored), buffer, *place)
            ends = [(element, stored), (private, own)]
            (source, source_type), (target, target_type) = ends if is_input else reversed(ends)
            value = self._emit(op.Load, source_type, source)
            if stored != own:
                value = self._emit(CONVERSIONS[kind], target_type, value)
            editor.add("functions", op.Store, target, value)

    def _buffer(self, varying: Varying, binding: int, element: int, is_input: bool) -> int:
        editor = self.editor
        array = editor.define("globals", op.TypeRuntimeArray, 0, element)
        block = editor.define("globals", op.TypeStruct, 0, array)
        variable = editor.variable("StorageBuffer", block)
        editor.add("names", op.Name, variable, *string(varying.name))
        editor.decorate(array, "ArrayStride", varying.stored.itemsize)
        editor.decorate(block, "Block")
        editor.add("decorations", op.MemberDecorate, block, 0, enumerant("Decoration", "Offset"), 0)
        editor.decorate(variable, "NonWritable" if is_input else "NonReadable")
        editor.decorate(variable, "DescriptorSet", 0)
        editor.decorate(variable, "Binding", binding)
        self.buffers.append(variable)
        return variable

    def _replace_entry(self, old: int, new: int, position: int) -> None:
        entry_point = self.declared.entry_point
        interface = [*entry_point.values[3:], position]
        if self.declared.module.version >= SPIRV_1_4:  # which lists every global, and not only inputs and outputs
            interface += self.buffers
        else:
            interface = [id for id in interface if id not in self.moved]
        for instruction, written in self.editor.instructions("entry"):
            if instruction is entry_point:
                name = string(instruction.operands[2].text)
                written[0][2:] = [new, *name, *dict.fromkeys(interface)]
            elif instruction.opcode == op.EntryPoint or instruction.operands[0].value != old:
                written.clear()
            elif instruction.operands[1].name in DEPTH_MODES:
                written.clear()
            else:
                written[0][1] = new
