"""Small stages of pipelines, from only the declarations and statements that matter."""

HEADS = {
    "tesc": "layout(vertices = 3) out;",
    "tese": "layout(triangles) in;",
    "geom": "layout(triangles) in; layout(points, max_vertices = 1) out;",
    "task": "#extension GL_EXT_mesh_shader : require",
    "mesh": "#extension GL_EXT_mesh_shader : require\nlayout(triangles, max_vertices = 3, max_primitives = 1) out;",
    "frag": "#extension GL_EXT_mesh_shader : enable\nlayout(location = 0) out vec4 colour;",
}
RAY_HEAD = "#extension GL_EXT_ray_tracing : require"
SHORTHANDS = {"@0 ": "layout(location = 0) ", "@1 ": "layout(location = 1) ", "#0 ": "layout(binding = 0) "}


def source(suffix, text):
    """`text` is `DECLARATIONS | BODY`. With `!` in front, it has none of the stage's usual layouts."""
    head = "" if text.startswith("!") else HEADS.get(suffix, RAY_HEAD if suffix.startswith("r") else "")
    for short, long in SHORTHANDS.items():
        text = text.replace(short, long)
    declarations, _, body = text.removeprefix("!").partition("|")
    return f"#version 460\n{head}\n{declarations}\nvoid main() {{ {body} }}\n"


def write_stages(folder, stages):
    """`stages` is by suffix, with a digit after it where there are several of one stage."""
    paths = []
    for key, text in stages.items():
        suffix = key.rstrip("0123456789")
        paths.append(folder / f"{key}.{suffix}")
        paths[-1].write_text(source(suffix, text), encoding="utf-8")
    return paths
