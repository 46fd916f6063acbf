"""What the tests of whole pipelines share."""

from contextlib import ExitStack

import pytest

import glslcoop
from support.paths import ROOT, TESTS

SHADERS = TESTS / "pipeline_shaders"
FULLSCREEN = ROOT / "examples" / "fullscreen.vert"
pytest.importorskip("glslcoop.runtime.vulkan.api", exc_type=glslcoop.RunError)


@pytest.fixture(scope="module", name="context")
def context_fixture(vulkan_device):
    from pipelines.context import Context

    with ExitStack() as cleanup:
        yield Context(vulkan_device, cleanup)


def require(context, *features):
    for name in features:
        if name not in context.device.features:
            pytest.skip(f"{context.device.profile.name} lacks {name}")
