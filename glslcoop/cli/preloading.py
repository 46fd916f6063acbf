"""Imported first by the commands that compile.

Compiled code loads a compiled module that it names directly. Python would search for each, which adds a tenth to a
command's time.
"""

import glslcoop.arguments
import glslcoop.base
import glslcoop.builtins
import glslcoop.builtins.extensions
import glslcoop.checker
import glslcoop.diagnostics
import glslcoop.driver
import glslcoop.emitter
import glslcoop.hazards
import glslcoop.ir
import glslcoop.spec
import glslcoop.syntax

# isort: split
import glslcoop.arguments.glslc
import glslcoop.arguments.products
import glslcoop.cli.delivery  # noqa: F401
