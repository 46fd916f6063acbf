"""The `glslcoop-glslang` command."""

import glslcoop.cli.preloading  # noqa: F401
from glslcoop.arguments.glslang import Request
from glslcoop.arguments.products import Product
from glslcoop.cli.delivery import deliver, refuse, run_and_exit
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.diagnostics.terminal import print_diagnostics, print_message
from glslcoop.driver.compilation import Compilation
from glslcoop.driver.refusal import Refusal
from glslcoop.syntax.files import FileCache

PROGRAM = "glslcoop-glslang"
WRONG_USAGE, COMPILE_FAILED, LINK_FAILED = 1, 2, 3
# What glslang finds only as it links.
LINK_ERRORS = ("missing-entry-point", "undefined-function", "recursion", "name-mismatch", "interface-mismatch")


def run(arguments: list[str]) -> int:
    """The exit status, as glslang gives it."""
    try:
        request = Request(arguments or ["-h"])
        if request.answer:
            deliver([("-", request.answer.encode())])
            return 0 if arguments else WRONG_USAGE
        request.check()
        files = FileCache()
        product = Product(request, request.inputs, files)
        if len(request.inputs) > 1 and not product.failed and not request.preprocess_only:
            _link(request, product, files)
        if "-s" not in request.modes:
            if request.modes.isdisjoint(("-E", "--quiet")):
                print_message("".join([f"{_shown(path)}\n" for path, _ in request.inputs]))
            print_diagnostics(product.diagnostics)
        deliver(product.files)
        if product.failed and not request.preprocess_only:
            deliver([("-", b"SPIR-V is not generated for failed compile or link\n")])
    except Refusal as refusal:
        return refuse(PROGRAM, refusal)
    return _failure(product.diagnostics) if product.failed else 0


def _link(request: Request, product: Product, files: FileCache) -> None:
    """glslang links all the stages that it is given, with `-l` or without. That needs their names and their lines."""
    from glslcoop.pipelines.by_name import link_by_name
    from glslcoop.pipelines.stage import read_stages

    stages = []
    for path, stage in request.inputs:
        options = request.options_for(path, stage).copy()
        options.debug = options.keep_unused = True
        options.strip = options.hazards = options.debug_info = False
        stages += read_stages(path, Compilation(files.read(path), options, files).output, {})
    if errors := link_by_name(stages, validate_io="--validate-io" in request.modes):
        product.diagnostics += errors
        product.failed, product.files = True, []


def _shown(path: str) -> str:
    if path.isprintable():
        return "stdin" if path == "-" else path
    return ascii(path)


def _failure(diagnostics: list[Diagnostic]) -> int:
    linking = all(each.name in LINK_ERRORS for each in diagnostics if each.severity == "error")
    return LINK_FAILED if linking else COMPILE_FAILED


def main() -> None:
    run_and_exit(run)


if __name__ == "__main__":
    main()
