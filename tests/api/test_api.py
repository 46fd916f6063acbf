import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import glslcoop
from glslcoop.base.options import Options
from glslcoop.driver.compilation import Compilation
from glslcoop.syntax.files import FileCache, source_file
from support.paths import ROOT
from support.samples import BAD, GOOD, HAZARD, HEAD, INCLUDES, NEEDS_VALUE, spirv_version, write

SEVEN = "#define VALUE 7u\n"
TOO_WIDE = HEAD.replace("local_size_x = 32", "local_size_x_id = 3") + "void main() {}\n"


def test_every_public_name_resolves():
    assert [getattr(glslcoop, name).__name__ for name in glslcoop.__all__] == glslcoop.__all__
    assert not hasattr(glslcoop, "nothing")


def test_compile_gives_a_valid_module(validate):
    shader = glslcoop.compile(GOOD)
    assert shader.warnings == []
    assert "OpEntryPoint GLCompute" in shader.disassemble()
    assert shader.reflection == glslcoop.reflect(shader.spirv)
    validate(shader.spirv)


def test_errors_are_structured_and_cross_processes():
    with pytest.raises(glslcoop.CompileError, match="a.comp:4:27: error") as caught:
        glslcoop.compile(BAD, filename="a.comp")
    [error] = caught.value.diagnostics
    assert (error.severity, error.file, error.line, error.column, error.end_column) == ("error", "a.comp", 4, 27, 34)
    assert pickle.loads(pickle.dumps(caught.value)).diagnostics == [error]


@pytest.mark.parametrize(("value", "text"), [(7, "7"), ("7u", "7u"), (True, "1"), (False, "0")])
def test_defines_take_python_values(value, text):
    defined = glslcoop.compile(NEEDS_VALUE, defines={"VALUE": value})
    assert defined.spirv == glslcoop.compile(NEEDS_VALUE.replace("VALUE", text)).spirv


def test_targets():
    assert spirv_version(glslcoop.compile(GOOD).spirv) == (1, 6)
    assert spirv_version(glslcoop.compile(GOOD, target_env="vulkan1.1").spirv) == (1, 3)
    assert spirv_version(glslcoop.compile(GOOD, target_env="vulkan1.1", target_spv="spv1.4").spirv) == (1, 4)


def test_includes_come_from_folders_or_a_callback(tmp_path):
    write(tmp_path, {"a.comp": INCLUDES, "value.glsl": SEVEN})
    wanted = glslcoop.compile(GOOD).spirv
    assert glslcoop.compile_file(tmp_path / "a.comp").spirv == wanted
    assert glslcoop.compile(INCLUDES, include_dirs=[tmp_path]).spirv == wanted
    assert glslcoop.compile(INCLUDES, includer=lambda name, _: {"value.glsl": SEVEN}.get(name)).spirv == wanted
    with pytest.raises(glslcoop.CompileError, match="value.glsl"):
        glslcoop.compile_file(tmp_path / "a.comp", file_includes=False)


def test_a_faulty_includer_is_not_taken_for_our_bug():
    with pytest.raises(KeyError, match="value.glsl"):
        glslcoop.compile(INCLUDES, includer=lambda name, _: {}[name])


def test_an_edited_include_is_read_again(tmp_path):
    write(tmp_path, {"a.comp": INCLUDES, "value.glsl": SEVEN})
    before = glslcoop.compile_file(tmp_path / "a.comp")
    write(tmp_path, {"value.glsl": "#define VALUE 8u\n"})
    assert glslcoop.compile_file(tmp_path / "a.comp").spirv != before.spirv


def test_debug_module_is_of_the_texts_first_compiled(tmp_path):
    write(tmp_path, {"a.comp": INCLUDES, "far/value.glsl": '#include "given"\n'})
    given = {"given": SEVEN}
    options = {"include_dirs": [tmp_path / "far"], "includer": lambda name, _: given.get(name)}
    wanted = glslcoop.compile_file(tmp_path / "a.comp", debug=True, **options).spirv
    shader = glslcoop.compile_file(tmp_path / "a.comp", strip=True, **options)
    write(tmp_path, dict.fromkeys(["a.comp", "far/value.glsl"], "#error changed\n"))
    given.clear()
    assert "OpName" not in shader.disassemble()
    assert shader.debug_spirv == wanted


def test_debug_module_is_never_another_shader(tmp_path):
    write(tmp_path, {"a.comp": INCLUDES, "far/value.glsl": SEVEN})
    shader = glslcoop.compile_file(tmp_path / "a.comp", include_dirs=[tmp_path / "far"])
    write(tmp_path, {"value.glsl": "#define VALUE 12345u\n"})
    assert "12345" not in glslcoop.disassemble(shader.debug_spirv)


def test_a_shader_crosses_processes():
    shader = glslcoop.compile(INCLUDES, includer=lambda *_: SEVEN)
    copy = pickle.loads(pickle.dumps(shader))
    assert (copy.spirv, copy.debug_spirv) == (shader.spirv, shader.debug_spirv)


def test_threads_and_failures_leave_no_trace():
    def build(value):
        assert glslcoop.check(BAD)
        return glslcoop.compile(NEEDS_VALUE, defines={"VALUE": value}).spirv

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(build, range(40))) == [build(value) for value in range(40)]
    assert glslcoop.check(NEEDS_VALUE)


def test_warnings_can_be_dropped_or_made_errors():
    [warning] = glslcoop.compile(HAZARD).warnings
    assert glslcoop.compile(HAZARD, disabled_warnings=[warning.name]).warnings == []
    with pytest.raises(glslcoop.CompileError):
        glslcoop.compile(HAZARD, warnings_are_errors=True)


def test_the_suffix_names_the_stage():
    assert glslcoop.check(GOOD, filename="a.glsl") == []
    empty = "#version 450\nvoid main() {}"
    for name in ("a.frag", "a.frag.glsl"):
        assert "OpEntryPoint Fragment" in glslcoop.compile(empty, filename=name).disassemble()
    assert "OpEntryPoint Vertex" in glslcoop.compile(empty, filename="a.frag", stage="vert").disassemble()


def test_check_takes_text_paths_shaders_and_modules(tmp_path):
    shader = glslcoop.compile(HAZARD)
    write(tmp_path, {"bad.comp": BAD, "a.spv": shader.spirv, "cut.spv": shader.spirv[:22]})
    assert glslcoop.check(HAZARD) == glslcoop.check(shader) == shader.warnings
    assert [error.file for error in glslcoop.check(tmp_path / "bad.comp")] == [str(tmp_path / "bad.comp")]
    assert glslcoop.check(tmp_path / "a.spv") == []
    with pytest.raises(glslcoop.SpirvError):
        glslcoop.check(tmp_path / "cut.spv")


def test_check_against_a_device():
    shader = glslcoop.compile(TOO_WIDE)
    for source in (TOO_WIDE, shader, shader.spirv):
        assert glslcoop.check(source, device="lavapipe", spec={3: 64}) == []
        assert {error.severity for error in glslcoop.check(source, device="lavapipe", spec={3: 4096})} == {"error"}


def test_a_device_warning_can_be_made_an_error():
    gemm = ROOT / "examples" / "gemm.comp"
    for strict, severity in ((False, "warning"), (True, "error")):
        found = glslcoop.check(gemm, device="nvidia-h200", spec={3: 48}, warnings_are_errors=strict)
        assert [each.severity for each in found] == [severity]


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"target_env": "opengl"}, ValueError, "vulkan1.0"),
        ({"target_spv": "1.6"}, ValueError, "spv1.6"),
        ({"defines": {"A B": 1}}, ValueError, "not a macro name"),
        ({"defines": {"GL_X": 1}}, ValueError, "reserved"),
        ({"include_dirs": "folder"}, TypeError, "takes a list"),
        ({"disabled_warnings": ["nothing"]}, ValueError, "no warning is named"),
        ({"define": {}}, TypeError, "unknown option 'define'"),
        ({"spec": {0: 1}}, ValueError, "constant"),
    ],
)
def test_wrong_options_are_named(options, kind, message):
    with pytest.raises(kind, match=message):
        glslcoop.check(GOOD, **options)


def test_a_path_is_not_source_text():
    with pytest.raises(TypeError, match="compile_file"):
        glslcoop.compile(Path("a.comp"))


def test_an_internal_error_says_whose_bug_it_is():
    options = Options()
    options.spirv_version = 1 << 40  # no word can hold it, which nothing expects
    compilation = Compilation(source_file("a.comp", "#version 450\nvoid main() {\n    int a;\n}"), options, FileCache())
    [error] = compilation.diagnostics
    assert "bug in glslcoop" in error.message
    assert (error.file, error.line, compilation.output) == ("a.comp", 3, b"")


def test_a_flood_of_warnings_is_cut_short_and_hides_no_error():
    head = "#version 450\n#extension GL_EXT_control_flow_attributes : require\n"
    found = glslcoop.check(head + "void main() { int x;" + "[[odd]] x++;" * 1000 + " y; }")
    assert [each.severity for each in found] == ["warning"] * 200 + ["error"]
