"""The `glslcoop-glslc` command."""

import glslcoop.cli.preloading  # noqa: F401
from glslcoop.arguments.glslc import Request
from glslcoop.arguments.products import Product
from glslcoop.cli.delivery import deliver, refuse, run_and_exit
from glslcoop.diagnostics.terminal import print_diagnostics
from glslcoop.driver.refusal import Refusal
from glslcoop.syntax.files import FileCache

PROGRAM = "glslcoop-glslc"


def run(arguments: list[str]) -> int:
    """The exit status, which as in glslc is 1 for any failure."""
    try:
        request = Request(arguments)
        if request.answer:
            deliver([("-", request.answer.encode())])
            return 0
        request.check()
    except Refusal as refusal:
        return refuse(PROGRAM, refusal)
    status = 0
    for group in request.groups():
        try:
            product = Product(request, group, FileCache())
            print_diagnostics(product.diagnostics)
            status |= product.failed
            deliver(product.files)
        except Refusal as refusal:
            status = refuse(PROGRAM, refusal)
    return status


def main() -> None:
    run_and_exit(run)


if __name__ == "__main__":
    main()
