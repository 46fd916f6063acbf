"""Shaders that check their own results, on the points where compilers go wrong."""

import numpy as np
import pytest

import glslcoop
from support.paths import TESTS

SHADERS = sorted((TESTS / "semantics").glob("*.comp"))
SPEC = {0: -7, 1: 200, 2: True, 3: 0.5}
# The code differs before SPIR-V 1.3 and before 1.4.
TARGETS = ["vulkan1.0", "vulkan1.1", "vulkan1.3"]


def check(path, shader, device):
    verdict, reflection = np.zeros(2, np.uint32), shader.reflection
    buffers = {0: verdict} | {binding: np.zeros(1024, np.uint32) for binding in (1, 2, 3)}
    glslcoop.run(
        shader,
        {each.binding: buffers[each.binding] for each in reflection.bindings},
        spec=SPEC if path.stem == "specialization" else None,
        push={"heap": np.zeros(1024, np.uint32)} if reflection.push_constants else None,
        device=device,
        subgroup_size=8 if path.stem == "cooperative" else None,
    )
    failed_line, finished = verdict
    assert not failed_line, f"{path.name}:{failed_line}: {path.read_text('utf-8').splitlines()[failed_line - 1]}"
    assert finished


@pytest.mark.parametrize(
    ("path", "target_env"),
    [(path, target) for path in SHADERS for target in TARGETS if (path.stem, target) != ("cooperative", "vulkan1.0")],
    ids=lambda value: getattr(value, "stem", value),
)
def test_on_the_executor(path, target_env, validate):
    shader = glslcoop.compile_file(path, target_env=target_env, debug=target_env == "vulkan1.1")
    validate(shader.spirv, target_env)
    check(path, shader, "cpu")


@pytest.mark.parametrize("path", SHADERS, ids=lambda path: path.stem)
def test_on_a_device(path, request):
    device = request.getfixturevalue("lavapipe" if path.stem == "cooperative" else "vulkan_device")
    check(path, glslcoop.compile_file(path), device)
