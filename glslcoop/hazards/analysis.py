"""Runs the checks: of each function once, and of each use once for each way that `main` calls its function."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.options import Options
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.hazards.budget import PER_USE, Exhausted
from glslcoop.hazards.evaluation import Evaluator
from glslcoop.hazards.flow import has_rules
from glslcoop.hazards.formats import check_format
from glslcoop.hazards.graph import Graph, Use
from glslcoop.hazards.inputs import Group
from glslcoop.hazards.placement import check_memory
from glslcoop.hazards.specialization import Specialization
from glslcoop.hazards.uniformity import check_arguments, check_control, warning_name
from glslcoop.hazards.unwritten import check_unwritten
from glslcoop.hazards.worlds import Frame
from glslcoop.ir.tree import Function, Intrinsic, Program

_MOST_GLOBALS: Final = 128  # that are written and followed: each costs time at every call that may write it


def find_hazards(program: Program, options: Options, reporter: Reporter) -> None:
    if not options.warnings:
        return
    if "uninitialised" not in options.disabled_warnings:
        for function in program.functions:
            check_unwritten(function, reporter)
    if program.has_vectors or any(has_rules(node) for function in program.functions for node in function.tangled):
        analysis = _Analysis(program, options, reporter)
        try:
            analysis.run()
        finally:
            analysis.release()


class _Analysis:
    def __init__(self, program: Program, options: Options, reporter: Reporter) -> None:
        self.program = program
        self.reporter = reporter
        self.off = options.disabled_warnings
        self.checks_arguments = "varying-argument" not in self.off
        self.checks_memory = not self.off.issuperset(["alignment", "bounds", "zero-stride"])
        self.graphs: dict[Function, Graph] = {}
        given: list[tuple[object, object]] = list(options.spec.items())
        specialization = Specialization(program, given)
        matrices = any(node.effects.together == "matrix" for each in program.functions for node in each.tangled)
        self.evaluator = Evaluator(self.graphs, Group(program, specialization, matrices), specialization)
        # Each kind of mistake is reported for the first call that shows it.
        self.split: set[Use] = set()
        self.misplaced: set[Use] = set()

    def run(self) -> None:
        start = len(self.reporter.reports)
        self.build()
        try:
            self.visit_frames()
        except Exhausted:
            message = "the search for hazards stops here, as the rest would take too long for a shader of this size"
            report = self.reporter.warning(self.reporter.current or self.program.main.span, "analysis-limit", message)
            report.help("`glslcoop sanitize` finds the same faults as the kernel runs")
        if self.evaluator.specialization.took_defaults:
            for report in self.reporter.reports[start:]:
                report.note(None, "specialization constants that `--spec` does not give have their defaults")

    def release(self) -> None:
        """Breaks the cycles, which the garbage collector does not see."""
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
        ignored = set(list(written)[_MOST_GLOBALS:])
        for function in program.functions:
            graph = graphs[function] = Graph(function, ignored)
            graph.matters = program.has_vectors or any(self.is_wanted(node) for node in function.tangled)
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
                for site in frame.graph.calls:
                    self.reporter.current = site.call.span
                    queue = again if site.callee in seen else frames
                    queue.append(self.evaluator.enter(frame, site))
                    seen.add(site.callee)
            self.evaluator.budget.end_first_calls()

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
