"""The texture functions that each type of sampler has, as templates, and textures to call them on."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from random import Random

import numpy as np
from pipelines.context import Array
from pipelines.resources import Texture

from random_programs.shapes import FLOAT, INT, vector

EXTENSIONS = ["GL_ARB_sparse_texture2", "GL_ARB_sparse_texture_clamp", "GL_EXT_texture_shadow_lod"]
SIDE, LEVELS, LAYERS = 16, 4, 2
SHAPES = {"1D": (1, 1, 1, SIDE), "2D": (1, 1, SIDE, SIDE), "3D": (1, SIDE, SIDE, SIDE), "Cube": (6, 1, SIDE, SIDE)}
# What GL_EXT_texture_shadow_lod adds.
SHADOW_LEVELS = {
    "samplerCubeShadow": ["textureLod($, {f4}, {lod})"],
    "samplerCubeArrayShadow": ["textureLod($, {f4}, {f1}, {lod})"],  # glslang drops the bias of `texture`
    "sampler2DArrayShadow": [
        "texture($, {f4}, {bias})",
        "textureOffset($, {f4}, {offset2}, {bias})",
        "textureLod($, {f4}, {lod})",
        "textureLodOffset($, {f4}, {lod}, {offset2})",
    ],
}


@dataclass(frozen=True)
class Sampler:
    prefix: str  # "", "i" or "u"
    form: str  # a key of SHAPES
    arrayed: bool = False
    shadow: bool = False

    @property
    def name(self) -> str:
        return f"{self.prefix}sampler{self.form}{'Array' if self.arrayed else ''}{'Shadow' if self.shadow else ''}"

    def texture(self, seed: int) -> Texture:
        random, (layers, *extent) = np.random.default_rng(seed), SHAPES[self.form]
        dtype = {"": np.float32, "i": np.int32, "u": np.uint32}[self.prefix]
        layers *= LAYERS if self.arrayed else 1
        levels: list[Array] = []
        for level in range(LEVELS):
            shape = (layers, *(max(side >> level, 1) for side in extent), 1 if self.shadow else 4)
            levels.append((random.random(shape) * (9 if self.prefix else 1)).astype(dtype))
        return Texture(levels, self.form.upper() + ("_ARRAY" if self.arrayed else ""))

    def calls(self) -> list[str]:
        """Expressions of type vec4. `$` is the sampler, and `fill` replaces the holes."""
        axes = 3 if self.form == "Cube" else int(self.form[0])
        calls = [*self._filtering(axes), *self._fetching(axes), *self._gathering(axes)]
        calls += [f"vec4({each})" for each in SHADOW_LEVELS.get(self.name, [])]
        calls += [f"vec4(textureQueryLod($, {{f{axes}}}), textureQueryLevels($), 0)"]
        sizes = min(axes, 2 if self.form == "Cube" else 3) + self.arrayed
        return [*calls, f"vec4(textureSize($, {{level1}}){', 0' * (4 - sizes)})"]

    def _filtering(self, axes: int) -> Iterator[str]:
        flat, layered_shadow = self.form != "Cube", self.shadow and self.arrayed and self.form != "1D"
        length = max(axes + self.arrayed + 1, 3) if self.shadow else axes + self.arrayed
        positions = [("", "{f4}, {f1}" if length > 4 else f"{{f{length}}}")]
        if flat and not self.arrayed:
            positions += [("Proj", f"vec{n}({{f{n - 1}}}, {{q}})") for n in sorted({length + 1, 4})]
        details = [("", "")]
        if not layered_shadow and (flat or not self.shadow):
            details.append(("Lod", ", {lod}"))
        if length <= 4:
            details.append(("Grad", f", {{d{axes}}}, {{d{axes}}}"))
        offsets = [("", ""), ("Offset", f", {{offset{axes}}}")] if flat else [("", "")]
        for (proj, position), (detail, amount), (offset, shift) in product(positions, details, offsets):
            name, arguments = f"texture{proj}{detail}{offset}", position + amount + shift
            for last in ["", ", {bias}"] if not detail and not layered_shadow else [""]:
                yield from self._forms(name, arguments, last, not proj and length <= 4, self.shadow)
                if not proj and detail != "Lod":
                    yield from self._forms(f"{name}ClampARB", arguments + ", {lod}", last, True, self.shadow)

    def _fetching(self, axes: int) -> Iterator[str]:
        if self.form != "Cube" and not self.shadow:
            arguments = f"{{level{axes + self.arrayed}}}, {{level1}}"
            yield from self._forms("texelFetch", arguments, "", True, False)
            yield from self._forms("texelFetchOffset", f"{arguments}, {{step{axes}}}", "", True, False)

    def _gathering(self, axes: int) -> Iterator[str]:
        position = f"{{f{axes + self.arrayed}}}" + (", {f1}" if self.shadow else "")
        offsets = [("", "")] if self.form in ("2D", "Cube") else []
        if self.form == "2D":
            offsets += [("Offset", ", {offset2}"), ("Offset", ", {level2}")]
            offsets += [("Offsets", ", ivec2[]({offset2}, {offset2}, {offset2}, {offset2})")]
        for (suffix, shift), last in product(offsets, [""] if self.shadow else ["", ", {channel}"]):
            yield from self._forms(f"textureGather{suffix}", position + shift, last, True, False)

    def _forms(self, name: str, arguments: str, last: str, has_sparse: bool, scalar: bool) -> Iterator[str]:
        yield f"vec4({name}($, {arguments}{last}))"
        if has_sparse and self.form != "1D":
            sparse = f"sparse{name[0].upper()}{name[1:].removesuffix('ARB')}ARB"
            texel = "compared" if scalar else f"{self.prefix}texel"
            # Only the texel counts: lavapipe's answer about residency changes from one image to the next.
            yield f"({sparse}($, {arguments}, {texel}{last}), vec4({texel}))"


TEXELS = "float compared; vec4 texel; ivec4 itexel; uvec4 utexel;"  # which the sparse functions write
SAMPLERS = [
    Sampler(prefix, form, arrayed, shadow)
    for prefix, form, arrayed, shadow in product(["", "i", "u"], SHAPES, [False, True], [False, True])
    if not (form == "3D" and (arrayed or shadow)) and not (prefix and shadow)
]


def fill(template: str, random: Random, number: Callable[[], str]) -> str:
    """`number` gives a float that varies by about 1 across the picture. `I` varies from pixel to pixel."""
    scalars: dict[str, Callable[[], str]] = {
        "f": number,
        "d": lambda: f"{number()} * 0.25",
        "q": lambda: f"1.5 + abs({number()})",
        "lod": lambda: f"abs({number()}) * 2.0",
        "bias": lambda: random.choice(["1.25", "-0.75", number()]),
        "offset": lambda: str(random.randint(-7, 7)),
        "channel": lambda: str(random.randint(1, 3)),
        "level": lambda: f"int(I >> {random.randint(0, 2)} & 1u)",  # also a texel that every level has
        "step": lambda: str(random.randint(1, 3)),
    }

    def filled(hole: re.Match[str]) -> str:
        lanes = int(hole[2] or 1)
        shape = vector(INT if hole[1] in ("offset", "level", "step", "channel") else FLOAT, lanes)
        return f"{shape.name}({', '.join(scalars[hole[1]]() for _ in range(lanes))})"

    return re.sub(r"\{([a-z]+)(\d?)\}", filled, template)
