"""Random programs of image and texture operations, with their images, samplers and operands."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glslcoop import Sampler, Texture
from glslcoop.runtime.launch.formats import FORMATS, Format
from glslcoop.runtime.launch.images import ADDRESS_MODES, BORDERS, COMPARISONS, FILTERS, level_extent
from glslcoop.runtime.launch.texels import Array, component_dtype, encode, storage_dtype

CASES = 32  # of each operation
OPERATIONS = 3  # in a program
# For each of GLSL's suffixes: the axes of a layer, and whether there are layers.
KINDS = {
    "1D": (1, False),
    "2D": (2, False),
    "3D": (3, False),
    "Cube": (2, False),
    "1DArray": (1, True),
    "2DArray": (2, True),
    "CubeArray": (2, True),
    "Buffer": (1, False),
}
PREFIXES = {"float": "", "uint": "u", "sint": "i"}
QUALIFIERS = {"R11fG11fB10f": "r11f_g11f_b10f", "Rgb10A2": "rgb10_a2", "Rgb10a2ui": "rgb10_a2ui"}
_NARROW = [each for each in FORMATS.values() if each.bits[0] < 64 and each.size != 12 and each.name != "r8_srgb"]
COLOURS = [each for each in _NARROW if each.channels[0] not in "ds"]
STORABLE = [each for each in _NARROW if each.declared]
DEPTHS = [FORMATS["d16_unorm"], FORMATS["d32_sfloat"]]
OPERANDS = np.dtype([(name, "f4", 4) for name in ("place", "scalars", "dx", "dy")] + [("texel", "i4", 4)])
LOD, REFERENCE, BIAS = range(3)  # in `scalars`
HEAD = """#version 460
struct Operands { vec4 place, scalars, dx, dy; ivec4 texel; };
layout(binding = 0) readonly buffer Given { Operands given[]; };
layout(binding = 1) writeonly buffer Results { vec4 results[]; };
"""
COMPUTE = f"layout(local_size_x = {CASES}) in;\n#define CASE gl_GlobalInvocationID.x\n#define IS_FIRST true\n"
# Each case has a quad, across which the place changes by `dx` and `dy`.
FRAGMENT = f"""#define PIXEL uvec2(gl_FragCoord.xy)
#define CASE (PIXEL.y / 2 * {CASES} + PIXEL.x / 2)
#define IS_FIRST (PIXEL % 2 == uvec2(0))
"""


@dataclass
class Operation:
    text: str  # an expression for the result, of the `Operands o`
    format: Format
    operands: Array
    size: Array  # of the first level, along the axes of `place` that a device may round
    is_filtered: bool = False
    is_cube: bool = False
    written: Array | None = None  # an image that it changes


@dataclass
class Program:
    stage: str
    declarations: list[str] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    resources: dict[int, Any] = field(default_factory=dict)

    @property
    def source(self) -> str:
        body = [
            f"    o = given[CASE * {OPERATIONS} + {index}];\n    value = vec4({each.text});\n"
            f"    if (IS_FIRST) results[CASE * {OPERATIONS} + {index}] = value;\n"
            for index, each in enumerate(self.operations)
        ]
        head = HEAD + (COMPUTE if self.stage == "comp" else FRAGMENT) + "\n".join(self.declarations)
        return f"{head}\nvoid main() {{\n    Operands o;\n    vec4 value;\n{''.join(body)}}}\n"


def generate(seed: int) -> Program:
    random = np.random.default_rng(seed)
    program = Program("frag" if random.random() < 0.25 else "comp")
    for _ in range(OPERATIONS):
        maker = _Maker(random, program)
        is_stored = program.stage == "comp" and random.random() < 0.25
        program.operations.append(maker.storage() if is_stored else maker.texture())
    return program


def _first(count: int, vector: str) -> str:
    return f"{vector}.{'xyzw'[:count]}"


class _Maker:
    """Of one operation, on an image of its own."""

    def __init__(self, random: np.random.Generator, program: Program) -> None:
        self.random, self.program = random, program
        self.kind = self.pick(list(KINDS))
        self.axes, self.is_array = KINDS[self.kind]
        self.is_cube = self.kind.startswith("Cube")
        sides = [self.pick([1, 2, 3, 4, 5, 8, 11, 16]) for _ in range(self.axes)]
        self.sides = sides[:1] * 2 if self.is_cube else sides
        self.layers = (int(random.integers(1, 4)) if self.is_array else 1) * (6 if self.is_cube else 1)
        self.operands = np.zeros(CASES, OPERANDS)
        self.indices = self.axes + (self.is_array or self.is_cube)  # in whole coordinates

    def pick(self, choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def declare(self, type: str, value: Any, qualifier: str = "") -> str:
        binding = 2 + len(self.program.resources)
        self.program.declarations.append(f"layout(binding = {binding}{qualifier}) uniform {type} r{binding};")
        self.program.resources[binding] = value
        return f"r{binding}"

    def colours(self, format: Format, *shape: int) -> Array:
        if format.numeric == "float":
            return self.random.uniform(-(format.encoding in ("snorm", "sfloat")), 1, (*shape, 4)).astype(np.float32)
        most = min(1 << (min(format.bits) - (format.numeric == "sint")), 1000)
        return self.random.integers(-most * (format.numeric == "sint"), most, (*shape, 4)).astype(
            component_dtype(format)
        )

    def level(self, format: Format, level: int) -> Array:
        width, height, depth = [*self.sides, 1, 1][:3]
        sides = level_extent((width, height, depth), level)[: self.axes][::-1]
        layers = [self.layers] if self.is_array or self.is_cube else []
        return encode(format, self.colours(format, *layers, *sides)).view(storage_dtype(format))

    def texels(self, count: int = 1) -> str:
        """Some lie outside, which robust access makes well-defined."""
        limits = [*self.sides, self.layers, 1, 1][:3] + [count]
        levels = self.random.integers(0, count, CASES)
        for axis, limit in enumerate(limits[: self.indices]):
            limit = np.maximum(limit >> levels, 1) if axis < self.axes else limit
            self.operands["texel"][:, axis] = self.random.integers(-(self.random.random() < 0.3), limit + 1, CASES)
        self.operands["texel"][:, 3] = levels
        return _first(self.indices, "o.texel")

    def operation(self, text: str, format: Format, **more: Any) -> Operation:
        return Operation(text, format, self.operands, np.array(self.sides), is_cube=self.is_cube, **more)

    def storage(self) -> Operation:
        action = self.pick(["load", "store", "store", "atomic", "size"])
        format = self.pick([FORMATS["r32_uint"], FORMATS["r32_sint"]] if action == "atomic" else STORABLE)
        array, prefix = self.level(format, 0), PREFIXES[format.numeric]
        qualifier = QUALIFIERS.get(format.declared, format.declared.lower().replace("snorm", "_snorm"))
        image, texel = self.declare(f"{prefix}image{self.kind}", array, f", {qualifier}"), self.texels()
        if action == "load":
            return self.operation(f"imageLoad({image}, {texel})", format)
        if action == "size":
            return self.operation(self.widened(f"imageSize({image})"), format)
        self.operands["place"] = self.colours(format, CASES) * (1.2 if format.numeric == "float" else 1)
        if action == "atomic":
            call = f"imageAtomic{self.pick(['Add', 'Min', 'Max', 'And', 'Or', 'Xor'])}"
            return self.operation(f"({call}({image}, {texel}, {prefix}vec4(o.place).x), 0)", format, written=array)
        # Stores to one texel must agree.
        _, firsts, owners = np.unique(self.operands["texel"], axis=0, return_index=True, return_inverse=True)
        self.operands["place"] = self.operands["place"][firsts[owners.ravel()]]
        self.program.declarations.append(
            f"float put_{image}(Operands o) {{ imageStore({image}, {texel}, {prefix}vec4(o.place)); return 0; }}"
        )
        return self.operation(f"put_{image}(o)", format, written=array)

    def widened(self, size: str) -> str:
        return size + ", 0" * (4 - self.axes - self.is_array)

    def sampler(self, format: Format, count: int) -> dict[str, Any]:
        filters = FILTERS if format.numeric == "float" else FILTERS[:1]
        options = {name: self.pick(filters) for name in ("filter", "min_filter", "mip_filter")}
        options |= {"address": tuple(self.pick(ADDRESS_MODES) for _ in range(3)), "border": self.pick(BORDERS)}
        if self.random.random() < 0.3:
            # Not halfway between two levels, which may be rounded either way.
            low, high = sorted(self.pick(range(count)) + self.pick([0, 0.25, 0.75]) for _ in range(2))
            options |= {"lod_bias": self.pick([-1.25, 0.5]), "min_lod": low, "max_lod": high}
        if format.is_depth:
            options["compare"] = self.pick(COMPARISONS)
        elif format.name in ("r8_unorm", "r16_sfloat", "r32_sfloat") and not self.is_cube:
            options["reduction"] = self.pick(["weighted_average", "min", "max"])
            # lavapipe always averages two levels, and reduces four texels if either filter is linear.
            options |= {"min_filter": options["filter"], "mip_filter": "nearest"}
        return options

    def texture(self) -> Operation:
        if self.kind == "Buffer":
            format = self.pick(STORABLE)
            name = self.declare(
                f"{PREFIXES[format.numeric]}samplerBuffer", Texture(self.level(format, 0), format=format.name)
            )
            return self.operation(f"texelFetch({name}, {self.texels()})", format)
        is_shadow = self.kind != "3D" and self.random.random() < 0.15
        format = self.pick(DEPTHS if is_shadow else COLOURS)
        count = int(self.random.integers(1, max(self.sides).bit_length() + 1))
        options, levels = self.sampler(format, count), [self.level(format, level) for level in range(count)]
        # With a swizzle, some borders are undefined.
        swizzles = not is_shadow and "clamp_to_border" not in options["address"] and self.random.random() < 0.2
        swizzle = "".join(self.pick("01rgba") for _ in range(4)) if swizzles else "rgba"
        texture = Texture(levels, format=format.name, swizzle=swizzle, **options)
        prefix, suffix = PREFIXES[format.numeric], self.kind + "Shadow" * is_shadow
        if self.random.random() < 0.2 and not (format.numeric != "float" and "clamp_to_border" in options["address"]):
            image, sampler = (
                self.declare(f"{prefix}texture{self.kind}", texture),
                self.declare("sampler", Sampler(**options)),
            )
            name = f"{prefix}sampler{suffix}({image}, {sampler})"
        else:
            name = self.declare(f"{prefix}sampler{suffix}", texture)
        action = self.pick(["sample"] * 6 + ["gather"] * 2 + ["fetch", "size"])
        if action == "size":
            return self.operation(
                self.widened(f"textureSize({name}, {self.pick(range(count))}) * textureQueryLevels({name})"), format
            )
        if action == "fetch" and not (is_shadow or self.is_cube or swizzles):
            return self.operation(f"texelFetch({name}, {self.texels(count)}, o.texel.w)", format)
        self.fill_operands(count)
        gathers = action == "gather" and self.axes == 2 and "reduction" not in options
        gathers &= not self.is_cube or format.numeric == "float"  # there is no average of integers for a cube's corner
        text = self.gather(name, is_shadow) if gathers else self.sample(name, is_shadow)
        return self.operation(text, format, is_filtered=True)

    def fill_operands(self, levels: int) -> None:
        random, operands = self.random, self.operands
        dimensions = self.axes + self.is_cube
        operands["place"] = random.normal(0, 1, (CASES, 4)) if self.is_cube else random.uniform(-1.5, 2.5, (CASES, 4))
        operands["place"][:, dimensions] = random.integers(-1, 4, CASES) + random.uniform(-0.4, 0.4, CASES)
        operands["scalars"][:, :3] = random.uniform([-1, 0, -1], [levels, 1, 1], (CASES, 3))
        # The gradients lie along two axes, where the estimates of their ellipse that Vulkan allows all agree. With one
        # axis, or on a cube's face, only one gradient can do so.
        axes = random.integers(0, dimensions, CASES)
        used = random.integers(0, 2, CASES) if self.axes == 1 or self.is_cube else None
        for index, name in enumerate(("dx", "dy")):
            axis = (axes + index) % dimensions
            lengths = 2 ** random.uniform(-1, levels, CASES) / np.array(self.sides)[axis % self.axes]
            operands[name][np.arange(CASES), axis] = lengths if used is None else lengths * (used == index)

    def offset(self) -> str:
        values = ", ".join(str(self.pick(range(-8, 8))) for _ in range(self.axes))
        return f"ivec{self.axes}({values})" if self.axes > 1 else values

    def gather(self, name: str, is_shadow: bool) -> str:
        arguments = [name, _first(self.axes + self.is_cube + self.is_array, "o.place")]
        arguments += ["o.scalars.y"] * is_shadow
        form = "" if self.is_cube else self.pick(["", "Offset", "Offsets"])
        if form:
            arguments.append(
                self.offset() if form == "Offset" else f"ivec2[]({', '.join(self.offset() for _ in range(4))})"
            )
        arguments += [str(self.pick(range(4)))] * (not is_shadow)
        return f"textureGather{form}({', '.join(arguments)})"

    def sample(self, name: str, is_shadow: bool) -> str:
        dimensions, implicit = self.axes + self.is_cube, self.program.stage == "frag"
        count = dimensions + self.is_array
        place = "(o.place + PIXEL.x % 2 * o.dx + PIXEL.y % 2 * o.dy)" if implicit else "o.place"
        parts = [_first(count, place), *["0"] * (is_shadow and count == 1), *["o.scalars.y"] * is_shadow]
        count = max(count, 1 + is_shadow) + is_shadow
        if count > 4:
            return f"textureGather({name}, o.place, o.scalars.y)"
        projects = not (self.is_array or self.is_cube) and self.random.random() < 0.2
        if projects:  # by a power of two, so that nothing is rounded
            parts, count = [*(f"{each} * 4" for each in parts), "4"], count + 1
        coordinates = f"vec{count}({', '.join(parts)})" if count > 1 else parts[0]
        form, more = "", ["o.scalars.z"] * (self.random.random() < 0.5 and not (is_shadow and self.kind == "2DArray"))
        if not implicit:
            has_lod = not (is_shadow and self.kind in ("2DArray", "Cube")) and self.random.random() < 0.6
            form = "Lod" if has_lod else "Grad"
            more = ["o.scalars.x"] if has_lod else [_first(dimensions, each) for each in ("o.dx", "o.dy")]
        if not self.is_cube and self.random.random() < 0.3:
            form += "Offset"
            more.insert(0 if implicit else len(more), self.offset())
        return f"texture{'Proj' * projects}{form}({', '.join([name, coordinates, *more])})"
