"""Transform feedback: which bytes of which buffer each captured output fills."""

from __future__ import annotations

from glslcoop.base.numbers import product
from glslcoop.base.source import Span
from glslcoop.checker.context import Context
from glslcoop.checker.qualifiers import Qualifiers
from glslcoop.checker.state import Capture
from glslcoop.ir.tree import Interface, Variable
from glslcoop.ir.types import HAS_UNSIZED_ARRAY, Array, Matrix, Member, Struct, Type, innermost
from glslcoop.spec.layout import round_up


def _alignment(type: Type) -> int:
    inner = innermost(type)
    if isinstance(inner, Struct):
        return max([_alignment(member.type) for member in inner.members])
    return max(inner.bits // 8, 1)


def _size(type: Type) -> int:
    if isinstance(type, Struct):
        end = 0
        for member in type.members:
            end = round_up(end, _alignment(member.type)) + _size(member.type)
        return round_up(end, _alignment(type))
    if isinstance(type, (Array, Matrix)):
        return product(max(type.count, 1), _size(type.element))
    return type.lanes * type.bits // 8


def buffer_of(c: Context, given: Qualifiers, inherited: int) -> int:
    """The buffer that a declaration's `xfb_` settings are about. Takes up its stride."""
    number = given.settings.get("xfb_buffer", inherited)
    if not any(name.startswith("xfb_") for name in given.settings):
        return number
    c.program.modes["Xfb"] = []
    c.program.capabilities.append("TransformFeedback")
    if "xfb_buffer" in given.settings and number >= c.limit("MaxTransformFeedbackBuffers"):
        message = f"`xfb_buffer` must be below {c.limit('MaxTransformFeedbackBuffers')}"
        c.error(given.spans["xfb_buffer"], "transform-feedback", message)
    if "xfb_stride" in given.settings:
        stride, span = given.settings["xfb_stride"], given.spans["xfb_stride"]
        before = c.io.strides.setdefault(number, (stride, span))
        if before[0] != stride:
            message = f"buffer {number} already has the stride {before[0]}"
            c.reporter.error(span, "transform-feedback", message).note(before[1], "it is given here")
        _check_stride_limit(c, number, stride, span)
    return number


def capture(c: Context, owner: Variable, part: Interface, type: Type, buffer: int, offset: int, span: Span) -> int:
    """Records that `part` of an output goes to a buffer. Returns where it ends."""
    alignment = _alignment(type)
    if type.contents & HAS_UNSIZED_ARRAY:
        c.error(span, "transform-feedback", f"`{span.first_text}` needs a size to be captured")
    elif offset % alignment:
        message = f"the `xfb_offset` of `{span.first_text}` must be a multiple of {alignment}"
        c.error(span, "transform-feedback", message)
    end = offset + _size(type)
    for other in c.io.captures:
        if other.buffer == buffer and offset < other.end and other.start < end:
            message = f"`{span.first_text}` overlaps `{other.span.first_text}` in transform feedback buffer {buffer}"
            c.reporter.error(span, "transform-feedback", message).note(other.span, "that is declared here")
            break
    part.decorations["Offset"] = [min(offset, 0xFFFFFFFF)]
    c.io.captures.append(Capture(owner, buffer, offset, end, alignment, span))
    return end


def check_block(c: Context, block: Variable, members: list[Member], given: Qualifiers, buffer: int) -> None:
    """One that is captured whole."""
    span, alignment = given.spans["xfb_offset"], max([_alignment(member.type) for member in members])
    if given.settings["xfb_offset"] % alignment:
        c.against_specification(span, f"an `xfb_offset` that is no multiple of {alignment} for this block")
    is_array = isinstance(block.type, Array) and "out" not in c.stage.arrayed
    if is_array and buffer < c.limit("MaxTransformFeedbackBuffers") < buffer + block.type.count:
        c.against_specification(span, "an array of blocks whose elements, each in a buffer, pass the last buffer")


def next_offset(end: int, type: Type) -> int:
    return round_up(end, _alignment(type))


def _check_stride_limit(c: Context, buffer: int, stride: int, span: Span) -> None:
    most = product(4, c.limit("MaxTransformFeedbackInterleavedComponents"))
    if stride > most:
        c.error(span, "transform-feedback", f"the stride of buffer {buffer} may be at most {most}, but is {stride}")


def _stream(capture: Capture) -> int:
    assert capture.owner.interface is not None
    return capture.owner.interface.decorations.get("Stream", [0])[0]


def finish(c: Context) -> None:
    for buffer, (stride, span) in c.io.strides.items():
        if stride % 4 and all(each.buffer != buffer for each in c.io.captures):
            c.against_specification(span, "an `xfb_stride` that is no multiple of 4")
    for buffer in sorted({each.buffer for each in c.io.captures}):
        captures = [each for each in c.io.captures if each.buffer == buffer]
        alignment = max([each.alignment for each in captures])
        needed = round_up(max([each.end for each in captures]), alignment)
        stride, span = c.io.strides.get(buffer, (needed, captures[-1].span))
        if stride < needed or stride % alignment:
            message = f"the stride of buffer {buffer} must be at least {needed}, and a multiple of {alignment}"
            c.error(span, "transform-feedback", message)
        elif buffer not in c.io.strides:
            _check_stride_limit(c, buffer, stride, span)
        for each in captures:
            if _stream(each) != _stream(captures[0]):
                c.against_specification(each.span, f"outputs of two streams in buffer {buffer}")
            assert each.owner.interface is not None
            each.owner.interface.decorations.update({"XfbBuffer": [buffer], "XfbStride": [stride]})
