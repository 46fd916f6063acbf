"""A pipeline with each stage, whose results are worked out here."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import glslcoop
from support.pipeline_fixtures import FULLSCREEN, SHADERS, context_fixture, require  # noqa: F401

# isort: split
# These need a Vulkan loader, without which the import above has skipped the module.
from pipelines.drawing import Draw, draw
from pipelines.resources import Scene
from pipelines.scenes import Instance
from pipelines.tracing import Group, trace

SIZE = 8
U, V = np.meshgrid(*[(np.arange(SIZE) + 0.5) / SIZE] * 2)  # the pixels' centres


def modules(*names, **options):
    paths = [SHADERS / name for name in names]
    return {path.suffix[1:]: glslcoop.compile_file(path, **options).spirv for path in paths}


def corners(*rows):
    """The attributes of corners.vert, from x, y and the pair."""
    return {0: np.float32([[x, y, 0.5, 1] for x, y, _, _ in rows]), 1: np.float32([row[2:] for row in rows])}


def channels(*four):
    return np.stack(np.broadcast_arrays(*four), -1)


@pytest.mark.parametrize("invert_y", [False, True])
def test_invert_y_turns_the_picture_over(invert_y, context):
    source = """#version 460
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 colour;
        void main() { colour = uv.xyxy; }"""
    stages = modules(FULLSCREEN, invert_y=invert_y) | {"frag": glslcoop.compile(source, stage="fragment").spirv}
    v = 1 - V if invert_y else V
    assert_allclose(draw(context, stages, Draw((SIZE, SIZE))).colours[0][0], channels(U, v, U, v), atol=1e-5)


def test_geometry(context):
    require(context, "geometryShader")
    lines = corners((-1, 0, 0, 0), (0, 0, 1, 2), (0, 0, 1, 2), (1, 0, 2, 4))
    call = Draw((SIZE, SIZE), count=4, topology="LINE_LIST", attributes=lines, layers=2)
    picture = draw(context, modules("corners.vert", "columns.geom", "show.frag"), call)
    for layer, colours in enumerate(picture.colours[0]):
        tag = 1000 * layer + np.where(U < 0.5, 10, 130) + (V > 0.5)
        assert_allclose(colours, channels(4 * U, 2 * V - 1, 20 * U, tag), atol=1e-4)


def test_tessellation(context):
    require(context, "tessellationShader")
    patches = corners((-1, -1, 0, 1), (1, -1, 3, 1), (-1, 1, 0, 6), (-1, -1, 9, 9), (1, -1, 9, 9), (-1, 1, 9, 9))
    call = Draw((SIZE, SIZE), count=6, attributes=patches)
    picture = draw(context, modules("corners.vert", "quad.tesc", "quad.tese", "show.frag"), call)
    knots = np.linspace(0, 1, 5)
    assert_allclose(
        picture.colours[0][0], channels(3 * U, 1 + 5 * V, 36 + np.interp(U, knots, knots**2), 434), atol=1e-3
    )


def test_task_and_mesh(context):
    require(context, "taskShader", "meshShader", "geometryShader")
    # lavapipe writes one byte of gl_CullPrimitiveEXT and reads stale ones beside it, so it may cull any primitive.
    defines = {"COLLAPSE": 1} if "llvmpipe" in context.device.profile.name else {}
    stages = modules("tiles.task", "tiles.mesh", "tiles.frag", defines=defines)
    picture = draw(context, stages, Draw((SIZE, SIZE), count=1))
    column, row = (U * 4).astype(int), (V * 4).astype(int)
    drawn = (column <= row) & (column != 1)
    expected = channels(U, V, (3 - column) ** 2 + 0.5, 10 * (row + 1) + column) * drawn[..., None]
    assert_allclose(picture.colours[0][0], expected, atol=1e-4)
    assert_allclose(picture.depth[0], np.where(drawn, 0.5, 1))


def test_the_cull_flag_gives_a_valid_module(validate):
    shader = glslcoop.compile_file(SHADERS / "tiles.mesh")
    validate(shader.spirv)
    assert "BuiltIn CullPrimitiveEXT" in shader.disassemble()


def placed(x, z, z_scale=1):
    return np.float32([[1, 0, 0, x], [0, 1, 0, 0], [0, 0, z_scale, z]])


TRIANGLES = np.float32([[[0, 0, z], [1, 0, z], [0, 1, z]] for z in (0, 1)])
BOX = np.float32([[[0, 0, 0], [1, 1, 1]]])
# One instance for each ray but the last.
SCENE = Scene(
    [
        Instance(TRIANGLES, placed(0, 2), custom_index=11, hit_group=0),
        Instance(TRIANGLES, placed(1, 4), custom_index=22, hit_group=1),
        Instance(BOX, placed(2, 6, z_scale=2), custom_index=33, hit_group=2),
        Instance(TRIANGLES, placed(3, 2), mask=2),
    ]
)
REPORT = [("t", "f4"), ("ids", "i4", 3), ("attributes", "f4", 2), ("extra", "f4"), ("kind", "u4")]
BACK_FACE = 0xFF


def check_reports(reports, expected):
    expected = np.array(expected, REPORT)
    for name, *_ in REPORT:
        assert_allclose(reports[name], expected[name], atol=1e-5, err_msg=name)


def test_the_six_ray_tracing_stages(context):
    require(context, "rayTracingPipeline")

    def hit_group(callable, factor, *names):
        return Group(modules("rays.rchit", *names), np.uint32(callable).tobytes() + np.float32(factor).tobytes())

    groups = [Group(modules("rays.rgen")), Group(modules("rays.rmiss"))]
    groups += [hit_group(0, 2), hit_group(1, 3, "rays.rahit"), hit_group(1, 4, "rays.rint")]
    groups += [Group(modules("rays.rcall"), np.float32(term).tobytes()) for term in (100, 200)]
    reports = np.zeros(5, REPORT)
    trace(context, groups, (5, 1), {0: SCENE, 1: reports})
    expected = [
        (2, (11, 0, 0), (0.25, 0.125), 2 * 2 + 100, BACK_FACE),
        (5, (22, 1, 1), (0.25, 0.125), 0.5 + 3 * (4 - 1 / 4) + 200, BACK_FACE),
        (7, (33, 2, 0), (0.125, 0.25), 4 * (6 - 2 / 4) + 200, 7),
        (-1, (-1, -1, -1), (0.5, 100), 3.25, 0),
        (-1, (-1, -1, -1), (0.5, 100), 4.25, 0),
    ]
    check_reports(reports, expected)


def test_ray_queries(context):
    require(context, "rayQuery", "fragmentStoresAndAtomics")
    reports = np.zeros(5, REPORT)
    draw(context, modules(FULLSCREEN, "query.frag"), Draw((5, 1), resources={0: SCENE, 1: reports}))
    hits = [(3, (11, 0, 1), (0.25, 0.125), 2, 1), (5, (22, 1, 1), (0.25, 0.125), 4, 1), (7, (33, 2, 0), (0, 0), 6, 2)]
    check_reports(reports, hits + [(-1, (-1, -1, -1), (0, 0), 0, 0)] * 2)
