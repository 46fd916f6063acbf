"""`glslcoop check`."""

from __future__ import annotations

import os
import sys

import glslcoop.cli.preloading  # noqa: F401
from glslcoop import api
from glslcoop.arguments.options import LOWERING_OPTIONS, SOURCE_OPTIONS, parameters_of
from glslcoop.arguments.parameters import Parameter
from glslcoop.arguments.values import stage_of
from glslcoop.base.hints import Sequence
from glslcoop.checking import Checker
from glslcoop.cli import common
from glslcoop.cli.commands import Command, UsageError
from glslcoop.driver.refusal import BuildError


def check_command(
    files: Sequence[str] = (),
    jobs: Sequence[str] = (),
    link: bool = False,
    device: Sequence[str] = (),
    spec: Sequence[str] = (),
    report_format: str = "text",
    warning_flags: Sequence[str] = (),
    **given: object,
) -> None:
    """Report errors and warnings, and write nothing.

    A PATH is a GLSL or SPIR-V file, a header, a folder of shaders, or a job file with a name such as `shaders.jobs`.
    Without any, the nearest project file says what to check.
    """
    if link and (jobs or not files):
        raise UsageError("`--link` takes the files of one pipeline's stages, and no job file")
    # What the user did not write must not override a job's own flags.
    given |= {name: value for name, value in common.warning_keywords(warning_flags).items() if value}
    try:
        checker = Checker(given, device, common.spec_constants(spec))
        if link:
            paths = [path for each in files for path in _files_in(each)]
            checker.check_linked([checker.unit(*common.read_input(path)) for path in paths])
        elif not files and not jobs:
            checker.check_project(os.curdir)
        else:
            for path in files:
                _check_path(checker, path)
            for path in jobs:
                checker.check_jobs(path)
        found = checker.finish()
    except (ValueError, BuildError) as error:  # a wrong option, profile, constant or project file, or no job file
        raise UsageError(str(error)) from None
    errors = [error for _, verdicts in checker.surveys for each in verdicts.values() for error in each.errors]
    if checker.surveys and report_format == "text":
        from glslcoop.cli.survey import survey_table

        common.write_output("-", survey_table(checker.surveys))
        common.report(found, report_format)
        if errors:  # which the table has given
            sys.exit(1)
    else:
        common.report([*found, *errors], report_format)


COMMAND = Command(
    "check",
    check_command,
    [
        Parameter("files", metavar="PATH...", repeats=True, is_path=True),
        Parameter("jobs", "--jobs", "A job file, whatever its name.", "FILE", repeats=True, is_path=True),
        Parameter("link", "--link", "Take the files as the stages of one pipeline, and check that they fit together."),
        Parameter(
            "device",
            "--device",
            "Also report what this device cannot run; `all` gives a table of every shipped one.",
            "NAME_OR_JSON",
            repeats=True,
        ),
        *parameters_of(SOURCE_OPTIONS + LOWERING_OPTIONS),
        common.SPEC,
        common.WARNINGS,
        common.FORMAT,
    ],
)


def _check_path(checker: Checker, path: str) -> None:
    is_shader = stage_of(path) or path.endswith((".glsl", ".spv")) or os.path.isdir(path)
    if not is_shader and "jobs" in os.path.basename(path).split("."):
        checker.check_jobs(path)
        return
    for file in _files_in(path):
        name, data = common.read_input(file)
        may_be_header = file != "-" and not stage_of(file) and not api.is_spirv(name, data)
        if not (may_be_header and checker.check_header(name, data)):
            checker.check(checker.unit(name, data))


def _files_in(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    from glslcoop.jobs.includers import shaders_under

    shaders = shaders_under(path)
    if not shaders:
        raise ValueError(f"`{path}` holds no file with the suffix of a stage, such as `.comp` or `.frag`")
    return shaders
