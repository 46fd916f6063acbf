"""Very large and very deep shaders compile to valid SPIR-V or are clearly refused, in a worker thread too."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import glslcoop
from glslcoop.base import limits

START = "#version 450\nlayout(local_size_x = 1) in;\nlayout(binding = 0) buffer Data { int x; };\n"


def shader(body, before=""):
    return f"{START}{before}\nvoid main() {{\n{body}\n}}\n"


def sum_of(terms):
    return shader("x = x" + " + x" * (terms - 1) + ";")


def chain_of(branches):
    return shader(" else ".join(f"if (x == {n}) x = {n + 1};" for n in range(branches)))


def table_of(size):
    return shader("x = TABLE[x];", f"const int TABLE[] = {{{', '.join(str(n % 1000) for n in range(size))}}};")


def series(first, step, count):
    """`first`, and then `step` for each number `@` from 1, with `#` for the number before."""
    return first + "".join(step.replace("@", str(n + 1)).replace("#", str(n)) for n in range(count))


def doubling_macros(depth):
    lines = [f"#define M{n + 1} M{n} + M{n}\n" for n in range(depth)]
    return shader(f"x = M{depth};", "#define M0 x\n" + "".join(lines))


DEEP = limits.MAX_NESTING - 10
COMPILED = {
    "sum of 2,000": lambda: sum_of(2000),
    "sum of 20,000": lambda: sum_of(20_000),
    "200 branches": lambda: chain_of(200),
    "table of 30,000": lambda: table_of(30_000),
    "10,000 parentheses": lambda: shader("x = " + "(" * 10_000 + "x + 1" + ")" * 10_000 + ";"),
    "deep blocks": lambda: shader("{" * DEEP + "x++;" + "}" * DEEP),
    "deep minuses": lambda: shader("x = " + "- " * DEEP + "x;"),
    "deep calls": lambda: shader("x = " + "abs(" * DEEP + "x" + ")" * DEEP + ";"),
    "deep loops": lambda: shader("while (x > 0) " * DEEP + "x--;"),
    "deep conditionals": lambda: shader("x = " + "x > 0 ? x : " * DEEP + "0;"),
    "long &&": lambda: shader("if (x > 0" + " && x > 1" * 1000 + ") x++;"),
    "long chain of calls": lambda: shader("f1000();", series("void f0() { x++; }", "void f@() { f#(); }\n", 1000)),
    "long chain of specializations": lambda: shader(
        "x = c2000;", series("layout(constant_id = 0) const int c0 = 1;", "const int c@ = c# + c#;\n", 2000)
    ),
}
REFUSED = {
    "long file": (lambda: shader(";" * limits.MAX_FILE_LENGTH), "has more than 16,000,000 characters"),
    "10,000 blocks": (lambda: shader("{" * 10_000 + "}" * 10_000), "nested more than"),
    "50,000 minuses": (lambda: shader("x = " + "- " * 50_000 + "x;"), "nested more than"),
    "macros that double": (lambda: doubling_macros(30), "macros expand to more than"),
    "table of 100,000": (lambda: table_of(100_000), f"at most {limits.MAX_CONSTITUENTS} elements"),
    "too many branches": (lambda: chain_of(limits.MAX_CONTROL_DEPTH + 1), "counting each `else if`"),
    "offset past 32 bits": (
        lambda: shader("x = last;", "layout(binding = 1) buffer Big { vec4 first[1 << 28]; int last; };"),
        "past 4 GiB",
    ),
    "stride past 32 bits": (
        lambda: shader("x = rows[x][0];", "layout(binding = 1) buffer Big { int rows[][1 << 30]; };"),
        "past 4 GiB",
    ),
    "deep structs": (lambda: shader("", series("struct S0 { int a; };", "struct S@ { S# a; };", 99)), "nested more"),
    "huge comparison": (lambda: shader("int a[1000][1000]; x = int(a == a);"), "elements to compare"),
    "many comparisons": (lambda: shader("int a[2], b[99999]; a == a; b == b;"), "elements to compare"),
    "too many parameters": (lambda: shader("", series("void f(int a0", ", int a@", 255) + ") {}"), "255 parameters"),
}


def in_worker(function, *arguments, **options):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments, **options).result()


@pytest.mark.parametrize("name", COMPILED)
def test_compiles(name, validate):
    validate(in_worker(glslcoop.compile, COMPILED[name]()).spirv)


@pytest.mark.parametrize("name", [name for name in COMPILED if name.startswith("deep")])
def test_the_main_thread_has_room_for_the_deepest_nesting(name):
    assert glslcoop.check(COMPILED[name]()) == []


@pytest.mark.parametrize("name", REFUSED)
def test_is_refused(name):
    make, expected = REFUSED[name]
    (error,) = in_worker(glslcoop.check, make())
    assert error.severity == "error"
    assert expected in error.message


@pytest.mark.parametrize(("count", "warnings"), [(100, ["divergence"]), (200, [])])
def test_a_global_that_is_not_followed_gives_no_false_warning(count, warnings):
    declarations = series("uint g0;", "uint g@;", count) + f"void reset() {{ g{count} = 0u; }}"
    writes = series("", "g@ = gl_LocalInvocationIndex;", count)
    for before, expected in (("", warnings), ("reset();", [])):
        source = shader(f"{writes} {before} if (g{count} == 0u) barrier();", declarations)
        assert [each.name for each in glslcoop.check(source.replace("size_x = 1", "size_x = 64"))] == expected


def test_a_file_that_includes_itself(tmp_path):
    (tmp_path / "a.comp").write_text(shader("", '#include "self.glsl"'))
    (tmp_path / "self.glsl").write_text('#include "self.glsl"\n')
    (error,) = in_worker(glslcoop.check, tmp_path / "a.comp")
    assert "includes are nested more than" in error.message


def test_file_includes_can_be_turned_off(tmp_path):
    (tmp_path / "a.comp").write_text(shader("x = SECRET;", '#include "secret.glsl"'))
    (tmp_path / "secret.glsl").write_text("#define SECRET 1\n")
    assert glslcoop.check(tmp_path / "a.comp") == []
    (error,) = glslcoop.check(tmp_path / "a.comp", file_includes=False)
    assert (error.line, "secret.glsl" in error.message) == (4, True)


def test_a_long_chain_is_freed_without_recursion():
    """In a thread with a small stack, which a recursion would overflow."""
    source = f"#version 450\nvoid main() {{ int a = 0; a = a{' + a' * 30_000}; }}"
    modules = []
    before = threading.stack_size(2 << 20)
    try:
        thread = threading.Thread(target=lambda: modules.append(glslcoop.compile(source, hazards=False).spirv))
        thread.start()
    finally:
        threading.stack_size(before)
    thread.join()
    assert len(modules[0]) > 30_000
