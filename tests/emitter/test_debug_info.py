import pytest

from glslcoop.base.options import Options
from glslcoop.base.versions import TARGET_ENVS
from glslcoop.driver.compilation import Compilation
from glslcoop.spec import debug_info as debug
from glslcoop.spec import op
from glslcoop.spirv.locations import Location, Locations
from glslcoop.spirv.reader import read
from glslcoop.syntax.files import FileCache, source_file
from support.paths import ROOT

HEADER = """struct Pair { int a; vec2 b[2][3]; };
float twice(float given, out float half_of) {
    half_of = given / 2.0;
    return given * 2.0;
}
"""
SHADER = """#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_buffer_reference : require
#include "pair.glsl"
layout(constant_id = 0) const int COUNT = 4;
layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; float weight; };
layout(binding = 0) buffer Data { Pair pair; Node node; mat2x3 turn; float data[]; } io;
shared float tile[COUNT];
void main() {
    float total = io.node.weight;
    float half_of;
    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA> matrix;
    coopMatLoad(matrix, io.data, 0, 16, 0);
    for (int i = 0; i < COUNT; i++) {
        bool wanted = i > 1 && twice(tile[i], half_of) > 0.0;
        if (wanted) { float part = total * 0.5; total += part; }
    }
    for (int i = 0; i < 2; i++) {
#include "step.glsl"
    }
    io.data[0] = total;
}
"""
INCLUDED = {"pair.glsl": HEADER, "step.glsl": "float step_size = float(i);\ntotal += step_size;\n"}


def build(source=SHADER, target_env="vulkan1.3", **settings):
    options = Options()
    options.includer = lambda name, parent: INCLUDED[name]
    options.spirv_version = TARGET_ENVS[target_env]
    options.hazards = False
    for name, value in ({"debug_info": True, "debug_info_source": True} | settings).items():
        setattr(options, name, value)
    compilation = Compilation(source_file("main.comp", source), options, FileCache())
    assert not compilation.failed, compilation.diagnostics
    return compilation.output


class Info:
    """The debug instructions of a module, with strings and numbers in place of their ids."""

    def __init__(self, binary):
        self.module = read(binary)
        self.all = [each for each in self.module.instructions if self.is_debug(each)]

    def is_debug(self, instruction):
        return instruction.opcode == op.ExtInst and self.module.extended_set(instruction).startswith(debug.FAMILY)

    def plain(self, result):
        found = self.module.definitions[result]
        if self.is_debug(found):
            return (found.values[1], *map(self.plain, found.values[2:]))
        if found.opcode == op.String:
            return found.operands[0].text
        return found.values[0] if found.opcode == op.Constant else found.name

    def each(self, kind):
        return [self.plain(each.result)[1:] for each in self.all if each.values[1] == kind]


def path(scope):
    """A function's name, and the lines of the blocks within it."""
    return [scope[1]] if scope[0] == debug.FUNCTION else [*path(scope[4]), scope[2]]


@pytest.fixture(scope="module")
def info():
    return Info(build())


@pytest.mark.parametrize("target_env", ["vulkan1.1", "vulkan1.3"])
@pytest.mark.parametrize("with_source", [False, True])
def test_it_is_valid(validate, target_env, with_source):
    validate(build(target_env=target_env, debug_info_source=with_source), target_env)


def test_files_are_named_and_their_text_is_optional(info):
    assert dict(info.each(debug.SOURCE)) == {"main.comp": SHADER, **INCLUDED}
    assert sorted(Info(build(debug_info_source=False)).each(debug.SOURCE)) == [(n,) for n in ["main.comp", *INCLUDED]]


def test_functions_are_described_and_bound(info):
    functions = {name: (source[1], line) for name, _, source, line, *_ in info.each(debug.FUNCTION)}
    assert functions == {"main": ("main.comp", 11), "twice": ("pair.glsl", 2)}
    assert [function[1] for function, _ in info.each(debug.FUNCTION_DEFINITION)] == ["main", "twice"]


def test_each_local_is_in_its_scope_and_has_a_place(info):
    bound = [(kind, each[0]) for kind in (debug.DECLARE, debug.VALUE) for each in info.each(kind)]
    found = sorted((local[1], path(local[6]), kind == debug.VALUE, *local[8:]) for kind, local in bound)
    assert found == [
        ("given", ["twice"], True, 1),
        ("half_of", ["main"], False),
        ("half_of", ["twice"], False, 2),
        ("i", ["main", 16], False),
        ("i", ["main", 20], False),
        ("matrix", ["main"], False),
        ("part", ["main", 16, 16, 18], True),
        ("step_size", ["main", 20, 20], True),
        ("total", ["main"], False),
        ("wanted", ["main", 16, 16], True),
    ]


def test_globals_have_their_types(info):
    found = {name: (line, type) for name, type, _, line, *_ in info.each(debug.GLOBAL_VARIABLE)}
    assert {name: line for name, (line, _) in found.items()} == {"COUNT": 6, "io": 9, "tile": 10}
    number = (debug.TYPE_BASIC, "float", 32, debug.FLOAT, 0)
    assert found["tile"][1] == (debug.TYPE_ARRAY, number, "SpecConstant")
    members = {member[1]: member[2] for member in found["io"][1][10:]}
    assert members["data"] == (debug.TYPE_ARRAY, number, 0)
    assert members["turn"] == (debug.TYPE_MATRIX, (debug.TYPE_VECTOR, number, 3), 2, "ConstantTrue")
    assert members["pair"][11][2] == (debug.TYPE_ARRAY, (debug.TYPE_VECTOR, number, 2), 2, 3)
    assert [member[1] for member in members["node"][1][10:]] == ["next", "weight"]


def test_every_block_says_its_scope_and_line(info):
    code = [each for each in info.module.instructions if each.opcode not in (op.Phi, op.Variable)]
    starts = [index for index, each in enumerate(code) if each.opcode == op.Label]
    assert len(starts) > 10
    for index in starts:
        assert [each.values[1] for each in code[index + 1 : index + 3]] == [debug.SCOPE, debug.LINE]


def test_the_code_is_that_of_plain_line_information_and_has_the_same_lines(info):
    def located(module):
        locations = Locations(module)
        first = next(index for index, each in enumerate(module.instructions) if each.opcode == op.Function)
        code = [each for each in module.instructions[first:] if each.opcode not in (op.Line, op.ExtInst)]
        framing = (op.Function, op.FunctionParameter, op.FunctionEnd)
        unplaced = (*framing, op.Label, op.Variable, op.Phi, op.Branch, op.LoopMerge)
        return [(each.name, None if each.opcode in unplaced else locations.of(each)) for each in code]

    assert located(info.module) == located(read(build(debug=True, debug_info=False, debug_info_source=False)))


def test_the_lines_of_glslang_are_read(glslang_compile):
    source = "#version 460\nlayout(binding = 0) buffer B { int a; } b;\nvoid main() {\n    b.a = 1;\n}\n"
    module = read(glslang_compile(source, "-gVS"))
    locations = Locations(module)
    found = [locations.of(each) for each in module.instructions if each.opcode in (op.Store, op.Variable)]
    assert [(each.line, each.text.strip()[:7]) for each in found] == [(2, "layout("), (4, "b.a = 1")]


def test_renumbered_lines_stay_within_the_included_text(validate):
    source = "#version 460\nlayout(binding = 0) buffer B { int a; };\nvoid main() {\n#line 500\n    a = 1;\n}\n"
    validate(build(source))
    assert Info(build(source)).each(debug.LINE)[-1][1] == 5
    assert Info(build(source, debug_info_source=False)).each(debug.LINE)[-1][1] == 500


def test_a_long_file_is_continued(validate):
    source = "#version 460\n" + f"// {'é' * 96}\n" * 2000 + "shared int a;\nvoid main() {\n    a = 1;\n}\n"
    binary = build(source)
    validate(binary)
    module = read(binary)
    (store,) = [each for each in module.instructions if each.opcode == op.Store]
    assert Locations(module).of(store) == Location("main.comp", 2004, 5, "    a = 1;")


def test_a_long_chain_of_references(validate):
    blocks = [f"layout(buffer_reference) buffer R{n + 1} {{ R{n} next; }};" for n in range(60)]
    head = "#version 460\n#extension GL_EXT_buffer_reference : require\nlayout(buffer_reference) buffer R0 { int a; };"
    validate(build("\n".join([head, *blocks, "shared R60 r; void main() { r = r; }"])))


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.comp")), ids=lambda p: p.name)
def test_the_examples_are_valid(example, validate):
    options = Options()
    options.debug_info = options.debug_info_source = True
    files = FileCache()
    validate(Compilation(files.read(str(example)), options, files).output)
