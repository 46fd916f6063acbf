"""The `#extension` directive, the loading of extensions, and the options and formats that change built-ins."""

import math
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import glslcoop
from glslcoop.spec.floats import FLOATS
from glslcoop.spirv.disassembler import disassemble

BUFFER = "layout(binding = 0) buffer Data { float x, y; double d; };"


def listing(source, **options):
    return disassemble(glslcoop.compile(source, **options).spirv)


@pytest.mark.parametrize("directive", ["GL_KHR_shader_subgroup_basic : warn", "all : warn"])
def test_warn_still_checks_the_target(directive):
    source = f"#version 460\n#extension {directive}\nvoid main() {{ subgroupElect(); }}"
    assert [each.name for each in glslcoop.compile(source).warnings] == ["extension"]
    with pytest.raises(glslcoop.CompileError, match=r"needs SPIR-V 1\.3"):
        glslcoop.compile(source, target_env="vulkan1.0")


def test_a_compute_shader_loads_only_the_extensions_that_it_uses():
    script = f"""
import sys, glslcoop
glslcoop.compile("#version 460\\n{BUFFER} void main() {{ x = exp(max(x, y)); barrier(); }}")
print(*sorted(name.rpartition(".")[2] for name in sys.modules if name.startswith("glslcoop.builtins.extensions.")))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["core"]


def test_a_shader_may_use_the_names_of_extensions_that_it_leaves_off(validate):
    source = f"""#version 460
        {BUFFER}
        struct rayQueryEXT {{ float vector; }};
        float max3(float a, float b, float c) {{ return max(a, max(b, c)); }}
        void main() {{ rayQueryEXT average = rayQueryEXT(x); y = max3(average.vector, y, 1); }}"""
    shader = glslcoop.compile(source)
    validate(shader.spirv)
    assert "AMD" not in disassemble(shader.spirv)


def test_nan_clamp_makes_min_max_and_clamp_prefer_numbers():
    source = (
        f"#version 460\n{BUFFER} void main() {{ x = min(x, y) + max(x, y) + clamp(x, 0, y); y = min(0.0 / 0, 2); }}"
    )
    text = listing(source, nan_clamp=True)
    assert all(name in text for name in (" NMin ", " NMax ", " NClamp ", "OpConstant %float 2\n"))
    assert " NMin " not in listing(source)


def test_a_literal_keeps_its_digits_until_a_conversion_narrows_it():
    assert "%double 0.10000000000000001\n" in listing(f"#version 460\n{BUFFER} void main() {{ d = 0.1; }}")
    assert repr(float(np.float32(0.1))) in listing(f"#version 460\n{BUFFER} void main() {{ d = float(0.1lf); }}")


def test_every_scale_is_that_of_ml_dtypes():
    expected = np.arange(256, dtype=np.uint8).view(ml_dtypes.float8_e8m0fnu).astype(np.float64)
    format = FLOATS["e8m0"]
    np.testing.assert_array_equal([format.decode(bits) for bits in range(256)], expected)
    assert [format.encode(float(value)) for value in expected] == list(range(256))
    assert [format.encode(value) for value in (0.0, -4.0, 3.9, 1e300, math.inf)] == [0, 0, 128, 254, 255]


def test_mxint8_counts_sixty_fourths():
    format = FLOATS["mxint8"]
    assert [format.decode(bits) for bits in range(256)] == list(np.arange(256, dtype=np.uint8).view(np.int8) / 64)
    assert [format.encode(value) for value in (1.0, -1.0, 3 / 128, 9.0, -9.0)] == [64, 192, 2, 127, 129]
