"""Runs a small network in ncnn, on Vulkan and on the CPU, and prints how far apart the results are."""

from pathlib import Path

import ncnn
import numpy as np

LAYERS = """7767517
8 9
Input        data    0 1 data
Convolution  first   1 1 data a 0=16 1=3 4=1 5=1 6=432 9=1
Split        split   1 2 a left right
Convolution  second  1 1 left b 0=16 1=1 5=1 6=256
BinaryOp     add     2 1 b right c 0=0
Pooling      pool    1 1 c d 0=0 1=2 2=2
InnerProduct dense   1 1 d e 0=10 1=1 2=2560
Softmax      softmax 1 1 e out
"""
generator = np.random.default_rng(0)
weights = [generator.normal(0, 0.1, count).astype(np.float32) for count in (432 + 16, 256 + 16, 2560 + 10)]
Path("net.bin").write_bytes(b"".join(bytes(4) + each.tobytes() for each in weights))  # a tag of 0 means floats
Path("net.param").write_text(LAYERS)
picture = generator.normal(size=(3, 8, 8)).astype(np.float32)


def classify(on_vulkan):
    net = ncnn.Net()
    net.opt.use_vulkan_compute = on_vulkan
    net.load_param("net.param")
    net.load_model("net.bin")
    extractor = net.create_extractor()
    extractor.input("data", ncnn.Mat(picture))
    return np.array(extractor.extract("out")[1])


print(abs(classify(True) - classify(False)).max())
