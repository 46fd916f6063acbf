"""Runs the checks: of each function once, and of each use once for each way that `main` calls its function."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.options import Options
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.hazards.budget import PER_USE, Exhausted
from glslcoop.hazards.evaluation import Evaluator
from glslcoop.hazards.flow import has_rules
from glslcoop.hazards.formats import check_format
from glslcoop.hazards.graph import Graph, Indexing, Use
from glslcoop.hazards.indices import check_indices
from glslcoop.hazards.inputs import USUAL_SUBGROUP, Group
from glslcoop.hazards.outputs import check_mesh_outputs, check_payloads
from glslcoop.hazards.placement import check_memory
from glslcoop.hazards.products import check_products
from glslcoop.hazards.returns import may_end_without_value
from glslcoop.hazards.specialization import Specialization
from glslcoop.hazards.tensors import check_tensors
from glslcoop.hazards.uniformity import check_arguments, check_control, check_indexing, warning_name
from glslcoop.hazards.unwritten import check_unwritten
from glslcoop.hazards.worlds import Frame
from glslcoop.ir.stages import MESH
from glslcoop.ir.tree import WORKGROUP, Function, Intrinsic, Program

_MOST_GLOBALS: Final = 128  # that are written and followed: each costs time at every call that may write it


def find_hazards(program: Program, options: Options, reporter: Reporter) -> None:
    if not options.warnings:
        return
    off = options.disabled_warnings
    given: list[tuple[object, object]] = list(options.spec.items())
    specialization = Specialization(program, given, options.spec_defaults)
    start = len(reporter.reports)
    _check_specialized(program, specialization, off, reporter)
    if specialization.took_defaults:
        for report in reporter.reports[start:]:
            report.note(None, "specialization constants that `--spec` does not give have their defaults")
    _check_trees(program, off, reporter)


def _check_trees(program: Program, off: set[str], reporter: Reporter) -> None:
    """The checks that need no values."""
    has_tensors = any(node.effects.access("tensor") for function in program.functions for node in function.tangled)
    for function in program.functions:
        if "uninitialised" not in off:
            check_unwritten(function, reporter)
        if has_tensors:
            check_tensors(function, reporter)
        check_products(function, reporter)
    if program.stage is MESH:
        check_mesh_outputs(program, reporter)
    check_payloads(program, reporter)


def _check_specialized(program: Program, specialization: Specialization, off: set[str], reporter: Reporter) -> None:
    """The checks that work out values, and so depend on the specialization constants."""
    functions = program.functions
    if "bounds" not in off:
        for function in functions:
            check_indices(function, specialization, reporter)
    open_ended = {each for each in functions if "missing-return" not in off and may_end_without_value(each)}
    has_uses = program.has_vectors or any(has_rules(node) for function in functions for node in function.tangled)
    if has_uses or open_ended or any(function.indexes_descriptors for function in functions):
        analysis = _Analysis(program, specialization, off, open_ended, reporter)
        try:
            analysis.run()
        finally:
            analysis.release()


class _Analysis:
    def __init__(
        self,
        program: Program,
        specialization: Specialization,
        off: set[str],
        open_ended: set[Function],
        reporter: Reporter,
    ) -> None:
        self.program = program
        self.reporter = reporter
        self.off = off
        self.open_ended = open_ended  # the functions that may end without a value, until that is reported
        self.checks_arguments = "varying-argument" not in self.off
        self.checks_memory = not self.off.issuperset(["alignment", "bounds", "zero-stride"])
        self.graphs: dict[Function, Graph] = {}
        matrices = any(node.effects.together == "matrix" for each in program.functions for node in each.tangled)
        self.evaluator = Evaluator(self.graphs, Group(program, specialization, matrices), specialization)
        # Each kind of mistake is reported for the first call that shows it.
        self.split: set[Use] = set()
        self.misplaced: set[Use] = set()
        self.nonuniform: set[Indexing] = set()

    def run(self) -> None:
        self.build()
        try:
            self.visit_frames()
        except Exhausted:
            message = "the search for hazards stops here, as the rest would take too long for a shader of this size"
            report = self.reporter.warning(self.reporter.current or self.program.main.span, "analysis-limit", message)
            report.help("`glslcoop sanitize` finds the same faults as the kernel runs")

    def release(self) -> None:
        """Breaks the cycles. They hold the whole tree, and collecting that would add a fifteenth to a compile."""
        self.evaluator.release()
        for graph in self.graphs.values():
            graph.release()

    def is_wanted(self, node: Intrinsic) -> bool:
        if node.effects.accesses and (self.checks_arguments or self.checks_memory):
            return True
        return bool(node.effects.together) and warning_name(node) not in self.off

    def build(self) -> None:
        program, graphs = self.program, self.graphs
        written = {variable: None for function in reversed(program.functions) for variable in function.written_globals}
        indexes_descriptors = any(function.indexes_descriptors for function in program.functions)
        ignored = set(list(written)[_MOST_GLOBALS:])
        for function in program.functions:
            graph = graphs[function] = Graph(function, ignored)
            graph.follows_texels = indexes_descriptors
            graph.matters = program.has_vectors or any(self.is_wanted(node) for node in function.tangled)
            graph.matters |= function in self.open_ended or (
                function.indexes_descriptors and "nonuniform" not in self.off
            )
            for called in function.calls:
                graph.globals.update(graphs[called].globals)
                graph.matters = graph.matters or graphs[called].matters
            if graph.matters:  # the others are built if their results are asked for
                self.evaluator.build(graph)
            if program.has_vectors:
                for use in graph.uses:
                    check_format(self.reporter, self.evaluator.specialization, use.node)

    def visit_frames(self) -> None:
        """The first call of every function comes before the others, which the budget may not reach."""
        first = [Frame(self.graphs[self.program.main], None, None)]
        again: list[Frame] = []
        seen: set[Graph] = set()
        for frames in (first, again):
            for frame in frames:  # it grows as it is walked
                for use in frame.graph.uses:
                    self.check(frame, use)
                for indexing in frame.graph.indexings.values():
                    self.check_descriptor(frame, indexing)
                if frame.graph.function in self.open_ended:
                    self.check_end(frame)
                for site in frame.graph.calls:
                    self.reporter.current = site.call.span
                    queue = again if site.callee in seen else frames
                    queue.append(self.evaluator.enter(frame, site))
                    seen.add(site.callee)
            self.evaluator.budget.end_first_calls()

    def check_descriptor(self, frame: Frame, indexing: Indexing) -> None:
        self.reporter.current = indexing.span
        if indexing not in self.nonuniform and check_indexing(self.evaluator, self.reporter, frame, indexing):
            self.nonuniform.add(indexing)

    def check_end(self, frame: Frame) -> None:
        """Warns unless this call's arguments keep every invocation from the function's closing brace."""
        evaluator, function = self.evaluator, frame.graph.function
        self.reporter.current = function.end
        reaching = evaluator.evaluate(evaluator.world(USUAL_SUBGROUP, WORKGROUP), frame, frame.graph.at_end).fact
        if not reaching.is_constant() or reaching.items[0]:
            self.open_ended.remove(function)
            message = f"`{function.name}` can get here without returning a `{function.result.name}`"
            report = self.reporter.warning(function.end, "missing-return", message).about(function.name)
            report.help("its result is then undefined; return a value on every path")

    def check(self, frame: Frame, use: Use) -> None:
        evaluator, reporter = self.evaluator, self.reporter
        reporter.current = use.node.span
        evaluator.budget.is_searching = False
        evaluator.budget.spend(PER_USE)
        if use not in self.split and (
            (warning_name(use.node) not in self.off and check_control(evaluator, reporter, frame, use))
            or (self.checks_arguments and check_arguments(evaluator, reporter, frame, use))
        ):
            self.split.add(use)
        is_due = self.checks_memory and bool(use.starts) and use not in self.misplaced
        if is_due and check_memory(evaluator, reporter, frame, use):
            self.misplaced.add(use)
