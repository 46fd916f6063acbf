import random
import re
import runpy

import pytest

from glslcoop.base.limits import MAX_ERRORS, MAX_NESTING
from glslcoop.base.options import Options
from glslcoop.base.source import Span, Token
from glslcoop.diagnostics.reporter import Abort, Reporter
from glslcoop.syntax import nodes
from glslcoop.syntax.files import FileCache, source_file
from glslcoop.syntax.parser import parse
from glslcoop.syntax.preprocessor import preprocess
from support.paths import ROOT


def run(source):
    """The items, or None after a fatal error, and the diagnostics."""
    reporter = Reporter()
    file = source_file("a.comp", "#version 450\n" + source)
    try:
        items = parse(preprocess(file, Options(), frozenset(), FileCache(), reporter), reporter).items
    except Abort:
        items = None
    return items, reporter.diagnostics(Options())


FIELDS = {
    "TypeApplication": "first arguments",
    "Index": "base index",
    "Member": "base last",
    "Call": "callee arguments",
    "Unary": "operator operand postfix",
    "Conditional": "condition then otherwise",
    "InitList": "items",
    "Setting": "name value",
    "Qualifier": "first settings",
    "SpirvType": "settings",
    "StructType": "name members",
    "Declarator": "first sizes initializer",
    "BadExpr": "",
    "BadStmt": "names",
    "Variables": "qualifiers type declarators",
    "Precision": "precision type",
    "InterfaceBlock": "qualifiers name members instance",
    "Parameter": "qualifiers type declarator",
    "Function": "attributes qualifiers result name params body",
    "Block": "statements",
    "If": "condition then otherwise",
    "Loop": "first initial condition step body",
    "Switch": "selector body",
    "Case": "value",
    "Jump": "first value",
    "Attributed": "attributes statement",
    "Directive": "first words",
}


def show(node):
    """The tree on one line. Absent parts at the end of a node are left out, and a node with only a name is the name."""
    if isinstance(node, list):
        return f"[{' '.join(map(show, node))}]"
    if isinstance(node, str):
        return node
    if isinstance(node, Token):
        return node.text
    if not isinstance(node, Span):
        return "postfix" if node else "_"
    if isinstance(node, nodes.Name | nodes.Literal):
        return node.first.text
    if isinstance(node, nodes.ExprStmt):
        return show(node.expression)
    if isinstance(node, nodes.Binary):
        return f"({show(node.left)} {node.operator} {show(node.right)})"
    if isinstance(node, nodes.Assign):
        return f"({show(node.target)} {node.operator} {show(node.value)})"
    name = type(node).__name__
    parts = [show(getattr(node, field)) for field in FIELDS[name].split()]
    while parts and parts[-1] in ("_", "[]"):
        parts.pop()
    return parts[0] if name in ("Qualifier", "Declarator") and len(parts) == 1 else f"{name}({' '.join(parts)})"


def body(statements):
    items, diagnostics = run(f"void main() {{\n{statements}\n}}")
    return show(items[0].body.statements)[1:-1], diagnostics


def test_the_tables_are_current():
    pytest.importorskip("ply")
    generator = runpy.run_path(str(ROOT / "tools" / "generate_parser_tables.py"))
    committed = ROOT / "glslcoop" / "syntax" / "tables.py"
    assert generator["generate"]() == committed.read_text(), "run tools/generate_parser_tables.py"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "a || b ^^ c && d | e ^ f & g == h < i << j + k * l;",
            "(a || (b ^^ (c && (d | (e ^ (f & (g == (h < (i << (j + (k * l)))))))))))",
        ),
        ("a - b - c, (a - b) * c, d > e >= f;", "((((a - b) - c) , ((a - b) * c)) , ((d > e) >= f))"),
        ("a = b += c;", "(a = (b += c))"),
        ("a ? b, c : d ? e : f = g;", "Conditional(a (b , c) Conditional(d e (f = g)))"),
        ("x = a || b ? 1 : 2 + 3;", "(x = Conditional((a || b) 1 (2 + 3)))"),
        ("-a.b[1]++ * !c;", "(Unary(- Unary(++ Index(Member(a b) 1) postfix)) * Unary(! c))"),
        ("-a[1] + b[c[2]].length();", "(Unary(- Index(a 1)) + Call(Member(Index(b Index(c 2)) length)))"),
        ('f(float[](1, true), "s");', 'Call(f [Call(Index(float) [1 true]) "s"])'),
        ("nonuniformEXT(i); nonuniformEXT int j;", "Call(nonuniformEXT [i]) Variables([nonuniformEXT] int [j])"),
        ("a < b > c;", "((a < b) > c)"),
        ("coopvecNV<T, N >> 1>(0) > x;", "(Call(TypeApplication(coopvecNV [T (N >> 1)]) [0]) > x)"),
        (
            "coopmat<T, (a > b), c < d ? 1 : 2>[2] m;",
            "Variables([] Index(TypeApplication(coopmat [T (a > b) Conditional((c < d) 1 2)]) 2) [m])",
        ),
        ("int coopmat; s.coopmat = coopmat;", "Variables([] int [coopmat]) (Member(s coopmat) = coopmat)"),
        ("T a[][2] = {{}, {1,}}, b;", "Variables([] T [Declarator(a [_ 2] InitList([InitList() InitList([1])])) b])"),
        ("if (a) if (b) c; else d;", "If(a If(b c d))"),
        ("for (;;) ;", "Loop(for _ _ _ Block())"),
        (
            "for (int i = 0; i < n; ++i) break;",
            "Loop(for Variables([] int [Declarator(i [] 0)]) (i < n) Unary(++ i) Jump(break))",
        ),
        ("while (bool b = f) return b;", "Loop(while _ Variables([] bool [Declarator(b [] f)]) _ Jump(return b))"),
        ("do a; while (b);", "Loop(do _ b _ a)"),
        ("switch (a) { case 1: default: return; }", "Switch(a Block([Case(1) Case() Jump(return)]))"),
        ("[[unroll, n(2)]] a;", "Attributed([unroll Qualifier(n [Setting(_ 2)])] a)"),
    ],
)
def test_statements(source, expected):
    assert body(source) == (expected, [])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("layout(shared, x = 8) in;;", "Variables([Qualifier(layout [Setting(_ shared) Setting(x 8)]) in]) Block()"),
        ("buffer B; precise a, b;", "Variables([buffer] B) Variables([precise] a) Variables([precise] b)"),
        (
            "uniform B { highp T a, b[]; } c[2];",
            "InterfaceBlock([uniform] B [Variables([highp] T [a Declarator(b [_])])] Declarator(c [2]))",
        ),
        ("struct S { T a; };", "Variables([] StructType(S [Variables([] T [a])]))"),
        ("const struct { T a; } s;", "Variables([const] StructType(_ [Variables([] T [a])]) [s])"),
        ("precision highp float;", "Precision(highp float)"),
        ("void f(void);", "Function([] [] void f [Parameter([] void)])"),
        (
            "[[a]] precise T f(inout T x[2]) [[b]] {}",
            "Function([a b] [precise] T f [Parameter([inout] T Declarator(x [2]))] Block())",
        ),
        (
            'spirv_instruction(extensions = ["E"], id = 1) T f();',
            'Function([] [Qualifier(spirv_instruction [Setting(extensions InitList(["E"])) Setting(id 1)])] T f)',
        ),
        ("spirv_type(spirv_id N, 16) h;", "Variables([] SpirvType([Setting(spirv_id N) Setting(_ 16)]) [h])"),
        (
            "T a;\n#pragma x(y)\nT b\n#extension E : warn\n;\n#pragma z",
            "Variables([] T [a]) Directive(pragma [x ( y )]) Directive(extension [E warn]) Variables([] T [b]) "
            "Directive(pragma [z])",
        ),
    ],
)
def test_declarations(source, expected):
    items, diagnostics = run(source)
    assert (show(items)[1:-1], diagnostics) == (expected, [])


def test_spans_take_in_the_parentheses_of_operands_only():
    (variables,), _ = run("int a[2] = (b + c) * d;")
    declarator = variables.declarators[0]
    spans = [variables, declarator, declarator.initializer, declarator.initializer.left]
    assert [span.first.text + span.last.text for span in spans] == ["int;", "ad", "(d", "bc"]


@pytest.mark.parametrize(
    ("broken", "messages", "meant"),
    [
        ("int a = 1\nint b = 2\nb = a", [f"expected `;` after `{end}`" for end in "12a"], "int a=1; int b=2; b=a;"),
        ("f()\nx = 1;", ["expected `;` after `)`"], "f(); x = 1;"),
        ("f(a, g(b;", ["expected `)` after `b`"], "f(a, g(b));"),
        ("if (a > 1 { b; }", ["expected `)` after `1`"], "if (a > 1) { b; }"),
        ("a[1) = 2;", ["expected `]` after `1`"], "a[1] = 2;"),
        ("f(a));", ["this `)` closes nothing"], "f(a);"),
        ("int a[] = {1, 2;", ["expected `}` after `2`"], "int a[] = {1, 2};"),
        ("switch (a) { case 1 break; }", ["expected `:` after `1`"], "switch (a) { case 1: break; }"),
        ("else a;", ["this `else` has no `if`"], "a;"),
        ("static const int a = 1;", ["`static` is a reserved word"], "const int a = 1;"),
        ("if (a) b; }\nc = 1;", ["this statement is outside any function"], "if (a) b; c = 1;"),
    ],
)
def test_small_mistakes_are_repaired(broken, messages, meant):
    tree, diagnostics = body(broken)
    assert ([each.message for each in diagnostics], tree) == (messages, body(meant)[0])


@pytest.mark.parametrize(
    ("broken", "message", "expected"),
    [
        ("x = ;", "expected an expression, found `;`", "(x = BadExpr())"),
        ("if (a b) c;", "expected `,` or `)`, found `b`", "If(BadExpr() c)"),
        ("int a = b c, d;", "expected `,` or `;`, found `c`", "BadStmt([a d])"),
        ("half h = 1;", "`half` is a reserved word", "BadStmt([h])"),
        ("x = a @ b;", "unexpected character `@`", "BadStmt()"),
        ("x = (float) y;", "expected `,` or `;`, found `y`", "BadStmt()"),
        ("if a { b; } else { c; }", "expected `(`, found `a`", "BadStmt()"),
        ("for (int i = 0, i < 3; i++) a;", "expected `,` or `;`, found `<`", "Loop(for BadStmt([i]) BadExpr() _ a)"),
        ("T in; in = f(in);", "`in` is a keyword, and cannot be a name", "Variables([] T [in]) (in = Call(f [in]))"),
        ("#define F(a) a\nT x = F(1, 2) y;", "the macro `F` takes 1 argument, but got 2", "BadStmt([x])"),
    ],
)
def test_other_mistakes_cost_only_their_own_construct(broken, message, expected):
    tree, diagnostics = body(f"before;\n{broken}\nafter;")
    assert ([each.message for each in diagnostics], tree) == ([message], f"before {expected} after")


@pytest.mark.parametrize(
    ("broken", "line", "meant"),
    [
        ("struct S { T a; }\nvoid f() {}", 2, "struct S { T a; }; void f() {}"),
        ("buffer B { T a; }\nT b;", 2, "buffer B { T a; }; T b;"),
        ("buffer B { T a };", 2, "buffer B { T a; };"),
        ("void f() {\n  a;\nvoid g() {}", 3, "void f() { a; } void g() {}"),
        ("void f()\n  T a;\n  a = 1;\n}", 2, "void f() { T a; a = 1; }"),
        ("void f() {}\n}", 3, "void f() {}"),
        ("T a\n#pragma p\nT b;", 2, "T a;\n#pragma p\nT b;"),
    ],
)
def test_declarations_are_repaired(broken, line, meant):
    items, diagnostics = run(broken)
    assert ([each.line for each in diagnostics], show(items)) == ([line], show(run(meant)[0]))


def test_indentation_shows_which_brace_is_unclosed():
    _, (error,) = run("void f() {\n  if (a) {\n    b;\n  c;\n}\n")
    assert (error.line, [(note.line, note.message) for note in error.notes]) == (4, [(3, "to close this `{`")])


def test_errors_stop_at_the_limit():
    items, diagnostics = run("void f() {\n" + "a = ;\n" * 1000 + "}")
    assert (items, len(diagnostics)) == (None, MAX_ERRORS + 1)
    assert diagnostics[-1].message == f"stopping after {MAX_ERRORS} errors"


def test_mutants_always_give_a_tree():
    words = re.findall(
        r"\w+|\S|\n",
        """layout(binding = 0) buffer B { float a[]; } b;
        struct S { int x, y[2]; };
        float f(in S s) { return s.x > 0 ? 1 : 2; }
        void main() {
            coopmat<float, 3, 4> m[2] = {g(1), h};
            [[unroll]] for (int i = 0; i < 2; i++) { if (i) continue; else do m[i] = (m); while (b); }
            switch (1) { case 1: default: break; }
        }""",
    )
    chance = random.Random(0)
    for _ in range(300):
        mutant = words[: chance.choice([len(words), chance.randrange(len(words))])]
        for _ in range(chance.choice([1, 3, 20])):
            at = chance.randrange(len(mutant) + 1)
            mutant[at : at + chance.randrange(2)] = chance.sample([*words, "@", "half", '"'], chance.randrange(2))
        assert run(" ".join(mutant))[0] is not None, " ".join(mutant)


@pytest.mark.parametrize(
    "nest",
    [
        lambda n: "{" * n + "}" * n,
        lambda n: "- " * n + "a;",
        lambda n: "a" + ".b" * n + ";",
        lambda n: "a" + "[0]" * n + ";",
        lambda n: "T a" + "[1]" * n + ";",
        lambda n: "a = " * n + "a;",
        lambda n: "a ? b : " * n + "c;",
        lambda n: "a + (" * n + "a" + ")" * n + ";",
        lambda n: "f(" * (n // 2) + "a" + " + 1)" * (n // 2) + ";",
        lambda n: "T a = " + "{" * n + "}" * n + ";",
        lambda n: "if (a) " * n + ";",
    ],
)
def test_nesting_is_limited(nest):
    assert run(f"void f() {{ {nest(MAX_NESTING - 5)} }}")[1] == []
    items, (error,) = run(f"void f() {{ {nest(MAX_NESTING + 5)} }}")
    assert (items, error.message) == (None, f"expressions and statements are nested more than {MAX_NESTING} deep")


@pytest.mark.parametrize(
    "statement",
    ["a" + " + a" * 20_000 + ";", "if (a) b; else " * 2000 + ";", "(" * 10_000 + "a" + ")" * 10_000 + ";"],
    ids=["sum", "else if", "parentheses"],
)
def test_chains_and_parentheses_are_not_nesting(statement):
    items, diagnostics = run(f"void f() {{ {statement} }}")
    assert (len(items[0].body.statements), diagnostics) == (1, [])
