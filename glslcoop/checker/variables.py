"""Declarations of variables and constants, and those that only set defaults."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.builtins.catalog import VALUES
from glslcoop.checker import (
    blocks,
    bundles,
    constructors,
    defaults,
    handles,
    micromaps,
    portability,
    precision,
    qualifiers,
    type_names,
)
from glslcoop.checker.builtin_types import require_arithmetic
from glslcoop.checker.context import BAD, Context
from glslcoop.checker.names import builtin_value
from glslcoop.checker.qualifiers import Qualifiers
from glslcoop.ir.folding import number
from glslcoop.ir.stages import WORKGROUP_STAGES
from glslcoop.ir.tree import (
    CONST,
    HANDLE,
    HIGHP,
    INPUT,
    LOCAL,
    OUTPUT,
    PRECISE,
    PRIVATE,
    TILE_IMAGE,
    WORKGROUP_COHERENT,
    WORKGROUP_MEMORY,
    Constant,
    Declare,
    Expr,
    Interface,
    Null,
    Spec,
    Static,
    Stmt,
    Variable,
    is_constructed,
)
from glslcoop.ir.types import (
    ERROR,
    HAS_BLOCK,
    HAS_FAMILY,
    HAS_FLOAT4,
    HAS_OPAQUE,
    HAS_STATE,
    HAS_UNSIZED_ARRAY,
    VOID,
    Array,
    Opaque,
    Reference,
    Struct,
    Type,
    innermost,
)
from glslcoop.spec import op
from glslcoop.syntax import nodes

_NOT_UNIFORM: Final = "an image or sampler must be a uniform or a parameter"
_ANY_INITIALIZERS: Final = "GL_EXT_shader_non_constant_global_initializers"
_OPAQUE_KINDS: Final = {
    "image": qualifiers.IMAGE,
    "tensor": qualifiers.IMAGE,
    "subpass": qualifiers.TEXTURE | qualifiers.SUBPASS,
}


def pointer_kind(type: Type) -> int:
    return qualifiers.POINTER if isinstance(innermost(type), Reference) else 0


def local_storage(type: Type) -> int:
    """A ray query is passed by its address, so local and global ones must have the same storage class."""
    return PRIVATE if type.contents & HAS_STATE else LOCAL


def default_precision(c: Context, node: nodes.Precision) -> None:
    precision.set_default(c, node, type_names.resolve(c, node.type))


def _requalifies(c: Context, node: nodes.Variables, given: Qualifiers) -> bool:
    """`precise x;` or `invariant x;`"""
    name = node.type
    if not isinstance(name, nodes.Name) or node.declarators or "constant_id" in given.settings:
        return False
    symbol = c.scopes.names.get(name.first_text)
    if symbol is None and name.first_text.startswith("gl_"):
        from glslcoop.checker.stage_builtins import find

        found, member = find(c, name)
    elif symbol is not None and symbol.value is not None:
        found, member = symbol.value, symbol.member
    else:
        return False
    for word, span in given.spans.items():
        if isinstance(found, Variable):
            portability.check_added_qualifier(c, found, word, span)
        if found is BAD or word == "precise":
            continue
        if word != "invariant" or c.scopes.depth:
            c.error(span, "qualifier", f"`{word}` cannot be added to a variable here")
        elif isinstance(found, Variable) and found.interface is not None and found.storage in (INPUT, OUTPUT):
            (found.interface if member < 0 else found.interface.members[member]).decorations["Invariant"] = []
        else:
            c.error(span, "qualifier", "only an output can be `invariant`")
    if isinstance(found, Variable):
        make_precise(found, member, given.access)
    return True


def make_precise(variable: Variable, member: int, access: int) -> None:
    if member >= 0 and isinstance(variable.type, Struct):
        variable.type.members[member].access |= access & PRECISE
    else:
        variable.access |= access & PRECISE


def _specializes_builtin(c: Context, node: nodes.Variables, given: Qualifiers) -> bool:
    """`layout(constant_id = 3) gl_MaxImageUnits;`"""
    name = node.type
    if not isinstance(name, nodes.Name) or name.first_text not in VALUES or node.declarators:
        return False
    given.check(c, qualifiers.GLOBAL)
    if name.first_text in c.meanings.values:
        c.error(name, "specialization", f"`{name.first_text}` cannot become a specialization constant after it is used")
    value = builtin_value(c, name)
    if isinstance(value, Constant):
        c.meanings.values[name.first_text] = value = _new_spec_constant(c, name, value, given)
        if name.first_text == micromaps.SWITCH:
            micromaps.set_switch(c, value, name)
    elif not isinstance(value, Spec):
        c.error(name, "specialization", f"`{name.first_text}` is not a constant")
    return True


def _declared_type(c: Context, base: Type, declarator: nodes.Declarator) -> Type:
    if base.contents & HAS_BLOCK:
        return c.error(declarator.first, "invalid-type", f"`{base.name}` can be kept only in a `resourceheap`").type
    if base is VOID:
        return c.error(declarator.first, "invalid-type", "a variable cannot be `void`").type
    return type_names.array_of(c, base, declarator.sizes, declarator) if declarator.sizes else base


def _initial_value(c: Context, type: Type, declarator: nodes.Declarator, given: Qualifiers) -> Expr | None:
    if declarator.initializer is not None and type.contents & HAS_STATE:
        message = f"a `{type.name}` cannot be copied, so it cannot have an initializer"
        return c.error(declarator.initializer, "initializer", message)
    if declarator.initializer is not None:
        return constructors.initializer(c, type, declarator.initializer)
    if given.access & CONST:
        return c.error(declarator.first, "initializer", f"the constant `{declarator.name}` needs a value")
    return None


def _define(c: Context, declarator: nodes.Declarator, type: Type, storage: int, given: Qualifiers) -> Variable | None:
    """Declares a name. It stands for a variable, which is returned, unless its value is known or wrong."""
    value = _initial_value(c, type, declarator, given)
    if type.contents & HAS_UNSIZED_ARRAY:
        type = _sized(c, type, declarator, storage) if value is None else value.type
    if type.contents & HAS_OPAQUE and storage != HANDLE and storage != TILE_IMAGE:
        type = c.error(declarator, "qualifier", _NOT_UNIFORM).type
    if type.contents & c.build.storage_only and not type.contents & HAS_FAMILY and storage not in (INPUT, OUTPUT):
        require_arithmetic(c, type, declarator.first, "a variable of type")
    elif type.contents & HAS_FAMILY:
        portability.check_storage_only(c, type, declarator.first, "a variable of type")
    completed = _completed(c, declarator, type, storage) if isinstance(type, Array) else None
    if completed is not None:
        completed.initializer = value
        return None if value is None else completed
    symbol = c.declare(declarator)
    access = precision.applied(c, given.access, type, declarator)
    if type is ERROR or (given.access & CONST and (value is BAD or isinstance(value, Static))):
        constant = precision.highp_constant(c, value) if access & HIGHP else value
        symbol.value = BAD if type is ERROR else constant
        if isinstance(value, Spec):
            value.name = value.name or declarator.name
        return None
    variable = Variable(declarator.name, type, storage, access, declarator)
    variable.initializer = value
    variable.in_memory = value is None or storage != LOCAL
    symbol.value = variable
    return variable


def _completed(c: Context, declarator: nodes.Declarator, type: Array, storage: int) -> Variable | None:
    """The array without a size that this declares again, if any. It gets this size."""
    symbol = c.scopes.names.get(declarator.name)
    variable = symbol.value if symbol is not None and symbol.depth == c.scopes.depth and symbol.member < 0 else None
    if not isinstance(variable, Variable) or variable.storage != storage:
        return None
    before = variable.type
    if not isinstance(before, Array) or before.size is not None or before.element is not type.element:
        return None
    if type.size is not None:
        if type.count < before.count:
            message = f"`{variable.name}` has already been used with the index {before.count - 1}"
            c.error(declarator, "invalid-index", message)
        variable.type = type
        before.count = type.count  # its locations may still be counted from this
    return variable


def _sized(c: Context, type: Type, declarator: nodes.Declarator, storage: int) -> Type:
    """An array with neither a size nor a value. It gets its own type, whose length grows with the indices used."""
    is_per_vertex = storage == INPUT or storage == OUTPUT
    if not is_per_vertex and (type.element.contents & HAS_UNSIZED_ARRAY or (c.program.es and storage != HANDLE)):
        return c.error(declarator, "array-size", f"`{declarator.name}` needs a size or an initializer").type
    return blocks.growing(c, type, storage, declarator)


def local_variables(c: Context, node: nodes.Variables, out: list[Stmt]) -> None:
    given = qualifiers.parse_variable(c, node.qualifiers)
    if node.type is None:
        c.error(node, "misplaced", "qualifiers alone can be declared only outside functions")
        return
    if not node.declarators and _requalifies(c, node, given):
        return
    base = type_names.resolve(c, node.type)
    if given.spans:
        given.check(c, qualifiers.LOCAL | pointer_kind(base))
        given.check_precision(c, base)
    storage = local_storage(base)
    for declarator in node.declarators:
        variable = _define(c, declarator, _declared_type(c, base, declarator), storage, given)
        type_names.note_spelling(c, node.type, declarator)
        if variable is not None and (storage == PRIVATE or given.raws):
            variable.interface = interface = Interface()
            interface.raw_decorations = given.raw("spirv_decorate")
            variable.in_memory = True
        if variable is not None and storage == LOCAL:
            type_names.note_spelling(c, node.type, variable)
            if given.access & CONST and variable.initializer is not None:
                c.require_desktop("variable-const", declarator, "a `const` variable whose value is not constant")
                if isinstance(base, Reference):
                    c.nonportable(declarator, "a `const` variable that holds a reference")
            out.append(Declare(declarator, variable))


def global_variables(c: Context, node: nodes.Variables) -> None:
    given = qualifiers.parse_variable(c, node.qualifiers)
    if node.type is None:
        return defaults.declare(c, given, node)
    if "buffer_reference" in given.settings and isinstance(node.type, nodes.Name) and not node.declarators:
        return blocks.forward_reference(c, node.type, given)
    if _requalifies(c, node, given) or ("constant_id" in given.settings and _specializes_builtin(c, node, given)):
        return None
    base = type_names.resolve(c, node.type)
    if given.storage == "uniform" and bundles.is_bundled(base):
        return _bundled_uniforms(c, given, base, node)
    storage, kind = _storage(c, given, base, node)
    if kind == 0:
        base = ERROR
    else:
        given.check(c, kind | pointer_kind(base))
        given.check_precision(c, base)
        if not node.declarators and c.options.hazards:
            _warn_of_idle_qualifier(c, given, base)
    for declarator in node.declarators:
        type = _declared_type(c, base, declarator)
        if "constant_id" in given.settings and kind & qualifiers.GLOBAL:
            _spec_constant(c, declarator, type, given)
            continue
        if declarator.name == micromaps.SWITCH and given.access & CONST:
            micromaps.set_switch(c, _initial_value(c, type, declarator, given), declarator)
            continue
        if declarator.name.startswith("gl_") and kind & (qualifiers.INPUT | qualifiers.OUTPUT) and not given.raws:
            from glslcoop.checker import stage_builtins

            if stage_builtins.is_known(declarator.name):
                stage_builtins.redeclare(c, declarator, type, given)
                continue
        variable = _define(c, declarator, type, storage, given)
        type_names.note_spelling(c, node.type, declarator)
        if variable is not None:
            type_names.note_spelling(c, node.type, variable)
            _global(c, variable, given, declarator)
    return None


def _warn_of_idle_qualifier(c: Context, given: Qualifiers, type: Type) -> None:
    """As in `shared struct Tile { ... };`, where it belongs to the declaration's variables, and there are none."""
    if given.spans and type is not ERROR:
        word = given.storage if given.storage in given.spans else next(iter(given.spans))
        message = f"`{word}` has no effect, since no variable is declared here"
        report = c.reporter.warning(given.spans[word], "unused-qualifier", message).about(word)
        report.help(f"it does not become a part of `{type.name}`: put it on the variable")


def _bundled_uniforms(c: Context, given: Qualifiers, base: Type, node: nodes.Variables) -> None:
    """The members take the bindings from the given one on."""
    given.check(c, qualifiers.TEXTURE)
    for declarator in node.declarators:
        for variable in bundles.uniform(c, _declared_type(c, base, declarator), given.access, declarator):
            _global(c, variable, given, declarator)
            if "binding" in given.settings:
                given.settings["binding"] += 1


def _storage(c: Context, given: Qualifiers, type: Type, node: nodes.Variables) -> tuple[int, int]:
    """The storage class and the kind of declaration, which is 0 after an error."""
    word = given.storage
    inner = innermost(type)
    if isinstance(inner, Opaque) and word not in ("uniform", "tileImageEXT") and node.declarators:
        if not given.has_error:
            c.error(node.declarators[0].first, "qualifier", _NOT_UNIFORM, "" if word else "add `uniform`")
        return PRIVATE, 0
    if word == "":
        return PRIVATE, qualifiers.GLOBAL | (qualifiers.PAYLOAD if "spirv_storage_class" in given.spans else 0)
    if word == "shared":
        is_allowed = c.require_stage(WORKGROUP_STAGES, given.spans[word], "`shared`")
        return WORKGROUP_MEMORY, qualifiers.WORKGROUP_MEMORY if is_allowed else 0
    if word == "uniform" and isinstance(inner, Opaque):
        return HANDLE, _OPAQUE_KINDS.get(inner.role, qualifiers.TEXTURE)
    if word == "in" and given.raws and "in" not in c.stage.storage:
        return INPUT, qualifiers.INPUT
    if word != "uniform" and word != "buffer":
        from glslcoop.checker.interfaces import storage_of

        return storage_of(c, given)
    if given.has_error or (isinstance(inner, Struct) and any(member.type is ERROR for member in inner.members)):
        return PRIVATE, 0
    if type is not ERROR:
        message = f"in Vulkan, a `{word}` variable of type `{type.name}` must be in a block"
        c.error(given.spans[word], "not-in-vulkan", message, f"write `{word} Name {{ ... }};`")
    return PRIVATE, 0


def _global(c: Context, variable: Variable, given: Qualifiers, declarator: nodes.Declarator) -> None:
    value, name = variable.initializer, declarator.first
    variable.interface = interface = Interface()
    interface.raw_decorations = given.raw("spirv_decorate")
    interface.raw_storage = next(iter(given.raw("spirv_storage_class")), None)
    if interface.raw_storage is not None and "location" in given.settings:
        interface.decorations["Location"] = [given.settings["location"]]
    blocks.count_global(c, name)
    if variable.storage == WORKGROUP_MEMORY:
        variable.access |= WORKGROUP_COHERENT
        c.pending.plain_shared = c.pending.plain_shared or name
        if variable.type.contents & (HAS_FAMILY | HAS_FLOAT4 | HAS_STATE):
            message = f"`{variable.type.name}` cannot be kept in shared memory"
            c.error(name, "invalid-type", message, blocks.storage_advice(variable.type))
    elif variable.storage == HANDLE:
        handles.declare(c, variable, given, name)
    elif variable.storage != PRIVATE and not (given.storage == "in" and "in" not in c.stage.storage):
        from glslcoop.checker import interfaces

        interfaces.variable(c, variable, given, name)
    if value is None or value is BAD or declarator.initializer is None:
        return
    if variable.storage != PRIVATE:
        if variable.storage != WORKGROUP_MEMORY or not isinstance(value, Null):
            message = f"a variable that is `{given.storage}` cannot have this initializer"
            c.error(declarator.initializer, "initializer", message)
    elif isinstance(value, Static):
        if is_constructed(value):
            c.pending.prologue.append(Declare(declarator, variable))
    elif not isinstance(value, Null):
        if variable.access & CONST or (c.program.es and not c.enabled.has(_ANY_INITIALIZERS)):
            c.static_value(value, declarator.initializer, f"the value of the global `{variable.name}`")
            c.scopes.names[variable.name].value = BAD
        c.pending.prologue.append(Declare(declarator, variable))


def _spec_constant(c: Context, declarator: nodes.Declarator, type: Type, given: Qualifiers) -> None:
    name = declarator.first
    value = _initial_value(c, type, declarator, given)
    symbol = c.declare(declarator)
    symbol.value = BAD
    if type is ERROR or value is BAD:
        return
    if type.lanes != 1:
        c.error(name, "specialization", f"a specialization constant must be a scalar, but this is `{type.name}`")
        return
    if not given.access & CONST:
        c.error(name, "specialization", "a specialization constant must be `const`")
    elif not isinstance(value, Constant):
        message = "a specialization constant's default must be a plain constant"
        c.error(declarator.initializer or name, "specialization", message)
    require_arithmetic(c, type, name, "a specialization constant of type")
    symbol.value = _new_spec_constant(c, name, value if isinstance(value, Constant) else number(type, 1), given)


def _new_spec_constant(c: Context, name: Span, default: Constant, given: Qualifiers) -> Spec:
    constant = Spec(default, op.SpecConstant, [])
    constant.name = name.first_text
    constant.spec_id = spec_id = given.settings["constant_id"]
    if spec_id in c.declarations.spec_ids:
        report = c.reporter.error(name, "specialization", f"`constant_id` {spec_id} is already taken")
        report.note(c.declarations.spec_ids[spec_id], "it is taken here")
    c.declarations.spec_ids[spec_id] = name
    c.program.spec_constants.append(constant)
    return constant
