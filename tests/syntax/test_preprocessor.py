import pytest

from glslcoop.base import limits
from glslcoop.base.options import Options
from glslcoop.diagnostics.reporter import Abort, Reporter
from glslcoop.syntax.files import FileCache, source_file
from glslcoop.syntax.preprocessed import preprocessed_text
from glslcoop.syntax.preprocessor import preprocess

EXTENSIONS = frozenset({"GL_KHR_cooperative_matrix"})


class Run:
    def __init__(self, source, files=None, version="#version 450\n", **settings):
        options = Options()
        for name, value in settings.items():
            setattr(options, name, value)
        files = files or FileCache()
        if isinstance(source, str | bytes):
            file = source_file("a.comp", version + source if isinstance(source, str) else source)
        else:
            file = files.read(str(source))
        self.reporter = Reporter()
        try:
            self.result = preprocess(file, options, EXTENSIONS, files, self.reporter)
            self.tokens = self.result.stream.tokens()[:-1]
        except Abort:
            self.tokens = []
        self.diagnostics = self.reporter.diagnostics(options)

    @property
    def text(self):
        assert self.diagnostics == []
        return " ".join(token.text for token in self.tokens)

    @property
    def places(self):
        assert self.diagnostics == []
        return [self.reporter.sources.locate(token) for token in self.tokens]

    @property
    def error(self):
        (only,) = self.diagnostics
        return f"{only.line}: {only.message}"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a+++b<<=c>>d^^e&&&f", "a ++ + b <<= c >> d ^^ e && & f"),
        ("1.5e-3f .5 1. 0xE+1 1.0.xx 2ul 1e+x 3.hf", "1.5e-3f .5 1. 0xE + 1 1.0 . xx 2ul 1e + x 3.hf"),
        ('"a // \\" /* b" c', '"a // \\" /* b" c'),
        ('a/**/b /*/ " */ c // " /*\nd', "a b c d"),
        ("ab\\\ncd +\\\n= 1 // x \\\n y\nz", "abcd += 1 z"),
        ("/* #define A 1\n#error */ A", "A"),
        ("#define A 1 /* \n */ + 2\nA", "1 + 2"),
        ("  /* c */ # /* c */ define A 1\n#\nA", "1"),
        ("#define F(a, b) b a\nF((1, 2),\n 3) F(,) F", "3 ( 1 , 2 ) F"),
        ("#define F (a) a\nF", "( a ) a"),
        ("#define F\\\n(a) a\nF(1)", "1"),
        ("#define F() 1\nF() F\n( )", "1 1"),
        ("#define A B\n#define B A\nA B", "A B"),
        ("#define F(x) x + F(x)\nF(F(1))", "1 + F ( 1 ) + F ( 1 + F ( 1 ) )"),
        ("#define A A x\n#define I(a) a\nI(I(A))", "A x"),
        ("#define F(x) [x]\n#define G F\nG(1) G(G(2))", "[ 1 ] [ [ 2 ] ]"),
        ("#define F(x) x\nF(F)(1)", "F ( 1 )"),
        ("#define OPEN F(1,\n#define F(a, b) a b\nOPEN 2)", "1 2"),
        ("#define DROP(x)\n#define F(a) a\nDROP(F(1, 2)) 3", "3"),
        ("#define A 1\n#define C(a, b) a ## b\n#define D(a, b) C(a, b)\nC(x, A) D(x, A)", "xA x1"),
        ("#define C(a, b, c) [a ## b ## c]\nC(,,) C(x,,z) C(,y,) C(p q, r, s t)", "[ ] [ xz ] [ y ] [ p qrs t ]"),
        ("#define C(a, b) a ## b\n#define xy 7\nC(x, y) C(+, =) C(1.0, hf)", "7 += 1.0hf"),
        ('#define S(x) #x\nS(a+b  "c")', '"a+b \\"c\\""'),
        ("#define half float\n#define in out\nin half", "out float"),
        ("#define A (1 + 2)\n#define A  (1  + /**/ 2)\n#undef A\n#undef B\n#define A 3\nA", "3"),
        ("__LINE__ __FILE__ __VERSION__ VULKAN GL_core_profile GL_ES", "2 0 450 100 1 GL_ES"),
        ("GL_KHR_cooperative_matrix GL_other", "1 GL_other"),
        ('#define L __LINE__\n#line 5 + 5\nL\n#line 20 3\nL __FILE__\n#line 1 "x"\n__FILE__', "10 20 3 0"),
        ("#if 0\n#bogus @ '\n#if 1/0\n#endif\n#elif 1\na\n#elif 1/0\nb\n#else\nc\n#endif", "a"),
        ("#define A\n#ifdef A\na\n#endif\n#ifndef A\nb\n#else\nc\n#endif", "a c"),
        ("#extension GL_EXT_spirv_intrinsics : enable\n#define GL_mine 1\nGL_mine", "1"),
    ],
)
def test_tokens(source, expected):
    assert Run(source).text == expected


@pytest.mark.parametrize(
    "condition",
    [
        "1 + 2 * 3 == 7 && (1 + 2) * 3 == 9 && 8 - 2 - 1 == 5",
        "-7 / 2 == -3 && -7 % 2 == -1 && ~0 == -1 && !0 && +1",
        "0x1F == 31 && 017 == 15 && 4u == 4",
        "-8 >> 1 == -4 && 1 << 4 == 16",
        "(6 & 3) == 2 && (6 | 3) == 7 && (6 ^ 3) == 5",
        "1 <= 1 && 1 >= 1 && 1 < 2 && 2 > 1 && 1 != 2 && !(1 < 1) && !(1 >= 2)",
        "defined TWICE && defined(VULKAN) && !defined(UNKNOWN) && UNKNOWN == 0",
        "TWICE(2) == 4",
        "1 || 1 / 0",
        "!(0 && 1 % 0)",
    ],
)
def test_conditions(condition):
    source = f"#define TWICE(x) (x * 2)\n#if {condition}\na\n#endif\n#if !({condition})\nb\n#endif"
    assert Run(source).text == "a"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("#error no  f16 (yet)", "2: #error no f16 (yet)"),
        ("#pargma x", "2: unknown directive `#pargma`"),
        ("#version 450", "2: `#version` must come once"),
        ("#define", "2: `#define` needs the name"),
        ("#define GL_X 1", "2: macro names that start with `GL_`"),
        ("#undef __LINE__", "2: `__LINE__` is built in"),
        ("#define A 1\n#define A 2", "3: the macro `A` is already defined"),
        ("#define A a+b\n#define A a + b", "3: the macro `A` is already defined"),
        ("#define F(a, a) a", "2: the macro already has a parameter `a`"),
        ("#define F(a,) a", "2: expected a parameter name"),
        ("#define F(a", "2: expected `)`"),
        ("#define F(...) 1", "2: GLSL has no macros with a variable number"),
        ("#define F(a) a ##", "2: `##` needs a token on each side"),
        ("#define F(a) a\n\nF(1, 2)", "4: the macro `F` takes 1 argument, but got 2"),
        ("#define F(a) a\nF(1", "3: the arguments of the macro `F` have no closing `)`"),
        ("#define C(a, b) a ## b\nC(x, +)", "3: `##` joins `x` and `+`"),
        ("#if 1\n#if 1\n#endif", "2: `#if` has no `#endif`"),
        ("#else", "2: `#else` has no `#if`"),
        ("#if 1\n#else\n#elif 1\n#endif", "4: `#elif` comes after `#else`"),
        ("#ifdef A B\n#endif", "2: unexpected `B` after `#ifdef A`"),
        ("#if\n#endif", "2: expected an expression"),
        ("#if (1\n#endif", "2: this `(` is never closed"),
        ("#if 1 2\n#endif", "2: unexpected `2`"),
        ("#if 1.0\n#endif", "2: `1.0` is not an integer"),
        ("#if 09\n#endif", "2: `09` is not an integer"),
        ("#if 4294967296\n#endif", "2: `4294967296` does not fit"),
        ("#if 1 / 0\n#endif", "2: division by zero"),
        ("#if defined(\n#endif", "2: `defined` needs the name"),
        ("#extension GL_X", "2: expected `#extension NAME : BEHAVIOUR`"),
        ("#extension GL_X : on", "2: expected `require`"),
        ("#include x", '2: expected `#include "FILE"`'),
        ('#include "no such file"', "2: cannot find the include file `no such file`"),
        ("a\n/* b", "3: this comment is never closed"),
    ],
)
def test_mistakes(source, expected):
    assert Run(source).error.startswith(expected)


@pytest.mark.parametrize(
    ("start", "expected"),
    [("// a\n\n#version 430 core\n", "430 GL_ES"), ("#version 460\n", "460 GL_ES"), ("#version 310 es\n", "310 1")],
)
def test_versions(start, expected):
    assert Run("__VERSION__ GL_ES", version=start).text == expected


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("", "1: the shader has no `#version` line"),
        ("#version 130\n", "1: `#version 130` is not supported"),
        ("#version 310\n", "1: `#version 310` is not supported"),
        ("#version 450 compatibility\n", "1: `#version 450 compatibility` is not supported"),
        ("int a;\n#version 450\n", "2: `#version` must come once, before everything but comments"),
    ],
)
def test_wrong_versions(start, expected):
    assert Run("x", version=start).error == expected


@pytest.mark.parametrize("source", ["__VERSION__", "#version 110\n__VERSION__"])
def test_the_option_overrides_the_version(source):
    options = Options()
    options.version = 440
    reporter = Reporter()
    result = preprocess(source_file("a", source), options, EXTENSIONS, FileCache(), reporter)
    assert (result.version, result.stream.tokens()[0].text) == (440, "440")
    assert [report.name for report in reporter.reports] == (["version"] if "#" in source else [])


def test_es_has_no_undefined_names_in_conditions():
    assert Run("#if defined(A) && A || B\n#endif", version="#version 320 es\n").error.startswith("2: `B` is not")


def test_defines_from_options():
    assert Run("A F(2) E", defines={"A": "1 +\n1", "F(x)": "x*x", "E": ""}).text == "1 + 1 2 * 2"
    assert Run("", defines={"1": "2"}).diagnostics[0].file == "<command line>"


def test_places_survive_comments_continuations_macros_and_line():
    source = '/* \n */ a \\\n b\n#define M(x) m x\n  M(\n c)\n#line 50 "z.glsl"\n\n d\n#line 7\ne'
    assert Run(source).places == [
        *[("a.comp", *place) for place in [(3, 5), (4, 2), (6, 3), (7, 2)]],
        ("z.glsl", 51, 2),
        ("z.glsl", 7, 1),
    ]


CLEAN = b"#version 450\n// note\n#define A \\\n 1\n/* x */ A\nb\n"


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.rstrip(),
        CLEAN.replace(b"note", "café".encode("latin-1")).replace(b" x ", b" \xe9 "),
        CLEAN.replace(b"note", "矩阵乗".encode("gbk")),  # the last byte is a backslash
        CLEAN.replace(b"note", "模\u2028\x85\f".encode()),
    ],
)
def test_files_as_people_save_them(data):
    assert (Run(data).text, Run(data).places) == ("1 b", Run(CLEAN).places)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (CLEAN.decode().encode("utf-16"), "is in UTF-16; save it as UTF-8"),
        (CLEAN.decode().encode("utf-16-be"), "is in UTF-16; save it as UTF-8"),
        (b"", "is empty"),
        (b"// a\n", "has only comments"),
        (b"\x7fELF\x02\x01\x01\x00\x00", "is a binary file"),
        (b"\x03\x02\x23\x07\x00\x06\x01\x00", "is a SPIR-V module"),
    ],
)
def test_files_that_are_not_shaders(data, expected):
    assert Run(data).error.startswith(f"1: `a.comp` {expected}")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder / next(iter(files))


def test_include_search_order(tmp_path):
    files = {
        "main.comp": '#version 450\n#include "é a/x.h"\n#include <y.h>\n#define NAME "y.h"\n#include NAME',
        "é a/x.h": '#include "y.h"\n#include "z.h"',
        "é a/y.h": "sibling",
        "y.h": "beside",
        "lib/y.h": "library",
        "lib/z.h": "",
    }
    run = Run(write(tmp_path, files), include_dirs=[str(tmp_path / "lib")])
    assert run.text == "sibling library beside"
    included = [tmp_path / name for name in ("é a/x.h", "é a/y.h", "lib/z.h", "lib/y.h", "y.h")]
    assert [type(tmp_path)(file.name) for file in run.reporter.sources.included_at] == included


def test_pragma_once_knows_a_file_by_any_name(tmp_path):
    files = {"m": '#version 450\n#include "a"\n#include "./a"\n#include "b"\n#include "b"', "a": "#pragma once\na"}
    assert Run(write(tmp_path, files | {"b": "b"})).text == "a b b"


def test_the_includer_comes_first_and_files_can_be_off(tmp_path):
    main = write(tmp_path, {"m": '#version 450\n#include "a"\n#include "a"\n#include "b"', "a": "file", "b": "b"})

    def includer(name, parent):
        assert parent == str(main)
        return {"a": b"#pragma once\nsupplied"}.get(name)

    assert Run(main, includer=includer).text == "supplied b"
    assert Run(main, includer=includer, file_includes=False).error.startswith("4: cannot include `b`")


def test_a_cache_reads_once_and_keeps_no_compilation_state(tmp_path):
    header = "#pragma once\n#ifdef X\n#define Y X\n#line 90\n#else\n#define Y 0\n#endif\nY __LINE__\n"
    main = write(tmp_path, {"m": '#version 450\n#include "h"', "h": header + "#ifdef BAD\n#define F(\n#endif"})
    files = FileCache()
    assert Run(main, files, defines={"X": "1"}).text == "1 93"
    (tmp_path / "h").unlink()
    for _ in range(2):
        assert Run(main, files, defines={"BAD": ""}).error.startswith("10: expected `)`")
        assert Run(main, files).text == "0 8"


def test_preprocessed_text_means_the_same():
    source = (
        "#extension GL_X : warn\n#define NEG -\n#define ID(x) x\nvoid f() {\n  a = -NEG b + ID(+)c ID(1)ID(.)x;\n"
        "#pragma STDGL invariant(all)\n}\n#extension all : disable"
    )
    first = Run(source)
    text = preprocessed_text(first.result)
    assert text.splitlines()[:3] == ["#version 450", "#extension GL_X : warn", "void f() {"]
    assert text.splitlines()[4:] == ["#pragma STDGL invariant(all)", "}", "#extension all : disable"]
    assert Run(text, version="").text == first.text


def chain(count, body):
    return "#define M0 x\n" + "".join(f"#define M{n + 1} {body.replace('@', f'M{n}')}\n" for n in range(count))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (chain(30, "@ @ " + "y " * 99) + "M30", "macros expand to more than"),
        (chain(limits.MAX_MACRO_DEPTH + 1, "@") + f"M{limits.MAX_MACRO_DEPTH + 1}", "macros are nested"),
        ("#define F(x) x\n" + "F(" * 200 + ")" * 200, "macro calls are nested"),
        ("#define C(x) x##x\n#define D(x) C(x)\n" + "D(" * 30 + "a" + ")" * 30, "`##` makes a token of more"),
        ("#if " + "(" * 10_000 + "\n#endif", "the preprocessor expression is nested"),
        ("#if " + "!" * 10_000 + "1\n#endif", "the preprocessor expression is nested"),
        ('#include "self"', "includes are nested"),
        ('#include "0"', "files are included more than"),
    ],
    ids=lambda value: value[-20:],
)
def test_limits(source, expected):
    def includer(name, parent):
        return '#include "self"' if name == "self" else f'#include "{int(name) + 1}"\n' * 2 * (name != "30")

    assert expected in Run(source, includer=includer).error


def test_long_chains_of_macros_and_conditionals_need_no_recursion():
    assert Run(chain(2000, "@") + "#if 1\n" * 2000 + "M2000\n" + "#endif\n" * 2000).text == "x"
