"""Fit a neural texture to a picture with NumPy, and draw it with neural_texture.frag.

    python examples/neural_texture.py picture.png [DEVICE]

DEVICE is `cpu`, which is the default, or `vulkan`. The PNG file needs the `pillow` package.
"""

import sys
from pathlib import Path

import numpy as np

import glslcoop

GRID = 48  # latent features along each side
LAYERS = [(32, 16), (32, 32), (3, 32)]  # outputs and inputs
STEPS, BATCH = 1000, 1024
SIZE = 256, 256


def picture(uv):
    """The colours to learn: waves in two directions, which bend each other. They tile."""
    x, y = 2 * np.pi * uv.T
    bands = np.sin(3 * x + 2 * np.sin(2 * y) + np.sin(x + y)) + np.sin(2 * y + 1.5 * np.cos(3 * x - y))
    colours = 0.5 + 0.45 * np.cos(1.9 * bands[:, None] + [0.3, 1.2, 2.3])
    return colours * (0.8 + 0.2 * np.sin(8 * x) * np.sin(8 * y))[:, None]


def inputs_at(latents, uv):
    """What the shader gives its network; and the four cells that it filters, with their weights."""
    first, fraction = np.divmod(uv * GRID - 0.5, 1)
    steps = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
    cells = (first.astype(int)[:, None] + steps) % GRID @ [1, GRID]
    weights = np.where(steps, fraction[:, None], 1 - fraction[:, None]).prod(2)[..., None]
    waves = [wave(2 * np.pi * cycles * uv) for cycles in (4, 8) for wave in (np.sin, np.cos)]
    return np.concatenate([(latents[cells] * weights).sum(1), *waves], 1), cells, weights


def forward(layers, x):
    """The input of each layer, and the colour."""
    values = [x]
    for index, (matrix, bias) in enumerate(layers):
        y = values[-1] @ matrix.T + bias
        values.append(y if index == len(layers) - 1 else np.maximum(y, 0))
    return values


def fit(steps=STEPS):
    """The latents and the layers, by Adam on the squared error."""
    random = np.random.default_rng(0)
    latents = random.normal(0, 0.1, (GRID * GRID, 8))
    layers = [(random.normal(0, shape[1] ** -0.5, shape), np.zeros(shape[0])) for shape in LAYERS]
    parameters = [latents, *(each for layer in layers for each in layer)]
    moments = [np.zeros((2, *each.shape)) for each in parameters]
    for step in range(1, steps + 1):
        uv = random.random((BATCH, 2))
        x, cells, weights = inputs_at(latents, uv)
        *values, colour = forward(layers, x)
        error, gradients = (colour - picture(uv)) / BATCH, []
        for (matrix, _), value in zip(layers[::-1], values[::-1], strict=True):
            gradients[:0] = error.T @ value, error.sum(0)
            error = error @ matrix if value is x else error @ matrix * (value > 0)
        gradients.insert(0, np.zeros_like(latents))
        np.add.at(gradients[0], cells, error[:, None, :8] * weights)
        rate = 0.02 * min(1, 2 * (1 - step / steps) + 0.01)
        for parameter, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            parameter -= rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-9)
    return latents, layers


def draw(latents, layers, device="cpu", size=SIZE):
    """Of shape (height, width, 4)."""
    parameters, offsets = b"", {"matrices": [], "biases": []}
    for layer in layers:
        for places, values in zip(offsets.values(), layer, strict=True):
            places.append(len(parameters))
            parameters += values.astype(np.float16).tobytes() + bytes(-2 * values.size % 64)
    # Two layers of an array texture, with four features each.
    texels = np.ascontiguousarray(latents.reshape(GRID, GRID, 2, 4).transpose(2, 0, 1, 3), np.float16)
    buffers = {"latents": glslcoop.Texture(texels), "parameters": np.frombuffer(parameters, np.float16)}
    shader = glslcoop.compile_file(Path(__file__).with_suffix(".frag"))
    return glslcoop.draw(shader, buffers, size=size, push=offsets, device=device, lower=True, strict=True)["colour"]


if __name__ == "__main__":
    from PIL import Image

    if len(sys.argv) < 2:
        sys.exit(__doc__)
    colours = draw(*fit(), *sys.argv[2:3])
    Image.fromarray(np.rint(255 * colours[..., :3]).astype(np.uint8)).save(sys.argv[1])
