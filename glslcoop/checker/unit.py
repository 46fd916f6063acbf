"""A whole translation unit: its declarations and directives, in order."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.options import Options
from glslcoop.base.source import Span
from glslcoop.base.versions import SPIRV_1_3
from glslcoop.builtins.catalog import EXTENSIONS
from glslcoop.checker import blocks, functions, precision, variables
from glslcoop.checker.builtin_types import update_storage_only
from glslcoop.checker.context import Context
from glslcoop.checker.linking import link
from glslcoop.checker.names import nearest, suggest
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.ir.stages import BY_SUFFIX, FRAGMENT, STAGES, VENDOR_STAGES, Stage
from glslcoop.ir.tree import Program
from glslcoop.syntax import nodes

_FIRST_WITH_WORKGROUPS: Final = 420
# By a stage's capability, the extension whose built-ins belong to another execution model.
_RIVALS: Final = {"MeshShadingEXT": "GL_NV_mesh_shader", "MeshShadingNV": "GL_EXT_mesh_shader"}


def check_unit(unit: nodes.Unit, options: Options, reporter: Reporter) -> Program:
    """Empties `unit`, so that each item's memory serves the next."""
    c = Context(unit, options, reporter, _stage(unit, options, reporter))
    c.enabled.require_spirv(c.stage.spirv, unit.start, c.stage.noun)
    if unit.version < _FIRST_WITH_WORKGROUPS and not unit.es and c.stage.has_workgroups:
        c.error(unit.start, "language-version", f"{c.stage.noun} needs `#version {_FIRST_WITH_WORKGROUPS}` or later")
    if unit.es:
        c.scopes.precisions = precision.es_defaults(c.stage is FRAGMENT)
    unit.items.reverse()
    while unit.items:
        item = unit.items.pop()
        reporter.current = item
        if isinstance(item, nodes.Function):
            functions.function(c, item)
        elif isinstance(item, nodes.Variables):
            variables.global_variables(c, item)
        elif isinstance(item, nodes.InterfaceBlock):
            blocks.interface_block(c, item)
        elif isinstance(item, nodes.Directive):
            _directive(c, item)
        elif isinstance(item, nodes.Precision):
            variables.default_precision(c, item)
        elif isinstance(item, nodes.BadStmt):
            for name in item.names:
                c.poison(name)
        elif isinstance(item, nodes.Block):
            c.require_version("empty-declaration", item, "a `;` that ends no declaration")
        else:
            c.error(item, "misplaced", "only declarations can stand outside functions")
    link(c, unit.start)
    return c.program


def _stage(unit: nodes.Unit, options: Options, reporter: Reporter) -> Stage:
    name, span = options.stage, unit.start
    extensions: list[str] = []
    for item in unit.items:
        if not isinstance(item, nodes.Directive) or not item.words:
            continue
        words = [word.text for word in item.words]
        if item.first_text == "extension" and words[-1] != "disable":
            extensions.append(words[0])
        elif words[0] == "shader_stage" and not options.force_stage:
            if len(words) != 4 or words[1] != "(" or words[3] != ")":
                raise reporter.fatal(item, "unknown-stage", "write `#pragma shader_stage(compute)`")
            if span is not unit.start and words[2] != name:
                raise reporter.fatal(item, "unknown-stage", f"an earlier `#pragma shader_stage` says `{name}`")
            name, span = words[2], item
    if not name:
        message = (
            "the shader stage is not known: give the file a suffix such as `.comp`, or use `-fshader-stage=compute`"
        )
        raise reporter.fatal(span, "unknown-stage", message + " or `#pragma shader_stage(compute)`")
    stage = STAGES.get(name) or BY_SUFFIX.get(name)
    if stage is None:
        message = f"unknown shader stage `{name}`: it must be one of {', '.join(STAGES)}"
        raise reporter.fatal(span, "unknown-stage", message)
    for extension, stages in VENDOR_STAGES.items():
        if extension in extensions and extension.replace("_NV_", "_EXT_") not in extensions:
            stage = stages.get(stage.suffix, stage)
    return stage


def _directive(c: Context, node: nodes.Directive) -> None:
    words = [word.text for word in node.words]
    if node.first_text == "extension":
        _extension(c, words[0], words[-1], node.words[0])
    elif words == ["use_vulkan_memory_model"]:
        c.enabled.require_spirv(SPIRV_1_3, node, "the Vulkan memory model")
        c.program.use_vulkan_memory_model()
    elif words == ["use_storage_buffer"]:
        c.program.storage_buffer_class = True
    elif words == ["shader_64bit_indexing"]:
        c.enabled.require("GL_EXT_shader_64bit_indexing", node, "this pragma")
        c.program.modes["Shader64BitIndexingEXT"] = []
        c.program.capabilities.append("Shader64BitIndexingEXT")
    elif words == ["promote_uint32_indices"]:
        c.enabled.require("GL_EXT_shader_64bit_indexing", node, "this pragma")
        c.declarations.promotes_indices = True
    elif words == ["STDGL", "invariant", "(", "all", ")"]:
        c.io.all_invariant = True


def _extension(c: Context, name: str, behaviour: str, span: Span) -> None:
    rival = _RIVALS.get(c.stage.capability, "")
    if name == "all":
        if behaviour in ("require", "enable"):
            c.error(span, "directive", "`all` can only be `warn` or `disable`")
        else:
            for known in EXTENSIONS:
                if known != rival:
                    c.enabled.set(known, behaviour)
    elif name == rival and behaviour != "disable":
        c.error(span, "conflict", f"{c.stage.noun} cannot use both GL_EXT_mesh_shader and GL_NV_mesh_shader")
    elif name in EXTENSIONS:
        c.enabled.set(name, behaviour)
    else:
        message = f"extension not supported: {name}"  # build systems match these very words
        report = (
            c.reporter.error(span, "unknown-extension", message)
            if behaviour == "require"
            else c.reporter.warning(span, "extension", message)
        )
        suggest(report, nearest(name, list(EXTENSIONS)))
        if behaviour != "disable":
            c.unsupported_extensions[name] = behaviour == "require"
    if behaviour in ("warn", "disable"):
        c.meanings.types.clear()
        c.meanings.literals.clear()
    update_storage_only(c)
