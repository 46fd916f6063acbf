"""What a dispatch costs the host: with resident objects, with `run`, and with wgpu-py and slangpy if installed.

The kernel is one workgroup that adds to 64 words of a 32 MB array. Each library has its pipeline and bindings ready,
and passes one constant each time. `waited` is one dispatch and a wait for it. `queued` is the time for each of
1,000 dispatches and one wait; there the peers record all into one command buffer, which is their fastest way. The
libraries take turns, and each figure is the median of the rounds. `host` is the calling thread's CPU time.

With --soak, it makes 100,000 dispatches and 10,000 arrays instead, and prints the memory in use as it goes.
"""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import statistics
import time
from collections.abc import Callable
from functools import partial
from mmap import PAGESIZE
from pathlib import Path
from typing import Any

import numpy as np

import glslcoop

WORDS = 8 << 20
QUEUED, WAITED = 1000, 200
GLSL = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(push_constant) uniform Push { uint n; };
void main() { data[gl_GlobalInvocationID.x] += n; }
"""
WGSL = """@group(0) @binding(0) var<storage, read_write> data: array<u32>;
var<immediate> n: u32;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3<u32>) { data[id.x] += n; }
"""
SLANG = """RWStructuredBuffer<uint> data;
[shader("compute")] [numthreads(64, 1, 1)] void main(uint3 id: SV_DispatchThreadID, uniform uint n) { data[id.x] += n; }
"""
# A function that makes so many dispatches and waits for them, and one that reads the first word.
Contender = tuple[Callable[[int], None], Callable[[], int]]


def with_resident(profile: glslcoop.DeviceProfile) -> Contender:
    device = glslcoop.open_device(profile)
    data, kernel = device.zeros(WORDS, np.uint32), device.kernel(glslcoop.compile(GLSL))

    def dispatch(count: int) -> None:
        for _ in range(count):
            kernel({"data": data}, groups=(1, 1), push={"n": 1})
        device.wait()

    return dispatch, lambda: int(data.numpy()[0])


def with_wgpu(profile: glslcoop.DeviceProfile, bare: bool = False) -> Contender:
    """`bare` sets the constant only once, which leaves one call into the library for each dispatch."""
    wgpu: Any = importlib.import_module("wgpu")
    adapter = next(
        each
        for each in wgpu.gpu.enumerate_adapters_sync()
        if (each.info["device"], each.info["backend_type"]) == (profile.name, "Vulkan")
    )
    device = adapter.request_device_sync(required_features=["immediates"], required_limits={"max-immediate-size": 4})
    data = device.create_buffer(size=4 * WORDS, usage="STORAGE|COPY_SRC")
    slots = device.create_bind_group_layout(
        entries=[{"binding": 0, "visibility": "COMPUTE", "buffer": {"type": "storage"}}]
    )
    layout = device.create_pipeline_layout(bind_group_layouts=[slots], immediate_size=4)
    pipeline = device.create_compute_pipeline(layout=layout, compute={"module": device.create_shader_module(code=WGSL)})
    group = device.create_bind_group(layout=slots, entries=[{"binding": 0, "resource": {"buffer": data}}])
    constant = np.ones(1, np.uint32)

    def dispatch(count: int) -> None:
        encoder = device.create_command_encoder()
        commands = encoder.begin_compute_pass()
        commands.set_pipeline(pipeline)
        commands.set_bind_group(0, group)
        for index in range(count):
            if not (bare and index):
                commands.set_immediates(0, constant, 0, constant.nbytes)
            commands.dispatch_workgroups(1)
        commands.end()
        device.queue.submit([encoder.finish()])
        device._poll_wait()  # its public way to wait is slower

    return dispatch, lambda: int(np.frombuffer(device.queue.read_buffer(data, 0, 4), np.uint32)[0])


def with_slangpy(profile: glslcoop.DeviceProfile) -> Contender:
    spy: Any = importlib.import_module("slangpy")
    adapter = next(each for each in spy.Device.enumerate_adapters(spy.DeviceType.vulkan) if each.name == profile.name)
    device = spy.Device(type=spy.DeviceType.vulkan, adapter_luid=adapter.luid)
    module = device.load_module_from_source("add", SLANG)
    kernel = device.create_compute_kernel(device.link_program([module], [module.entry_point("main")]))
    data = device.create_buffer(data=np.zeros(WORDS, np.uint32), usage=spy.BufferUsage.unordered_access)

    def dispatch(count: int) -> None:
        encoder = device.create_command_encoder()
        for _ in range(count):
            kernel.dispatch(thread_count=[64, 1, 1], vars={"data": data}, command_encoder=encoder, n=1)
        device.wait_for_submit(device.submit_command_buffer(encoder.finish()))

    return dispatch, lambda: int(data.to_numpy().view(np.uint32)[0])


def timed(action: Callable[[], object], repeats: int, dispatches: int) -> tuple[float, float]:
    """Microseconds for each dispatch: on the clock, and of this thread."""
    start, host = time.perf_counter(), time.thread_time()
    for _ in range(repeats):
        action()
    scale = 1e6 / repeats / dispatches
    return (time.perf_counter() - start) * scale, (time.thread_time() - host) * scale


def compare(profile: glslcoop.DeviceProfile, rounds: int) -> None:
    contenders = {"resident": with_resident(profile)}
    if importlib.util.find_spec("wgpu"):
        contenders |= {"wgpu": with_wgpu(profile), "bare wgpu": with_wgpu(profile, bare=True)}
    if importlib.util.find_spec("slangpy"):
        contenders["slangpy"] = with_slangpy(profile)
    shader, array = glslcoop.compile(GLSL), np.zeros(WORDS, np.uint32)
    times: dict[str, list[tuple[float, float]]] = {}
    for _ in range(rounds + 1):  # the first is a warm-up
        once = timed(lambda: glslcoop.run(shader, {0: array}, push={"n": 1}, device=profile), 1, 1)
        times.setdefault("run", []).append(once)
        for name, (dispatch, _) in contenders.items():
            times.setdefault(f"{name}, waited", []).append(timed(partial(dispatch, 1), WAITED, 1))
            times.setdefault(f"{name}, queued", []).append(timed(partial(dispatch, QUEUED), 1, QUEUED))
    for name, (_, first_word) in contenders.items():
        if first_word() != (rounds + 1) * (WAITED + QUEUED):
            raise SystemExit(f"{name} did not do every dispatch")
    for name, samples in times.items():
        clock, host = map(statistics.median, zip(*samples[1:], strict=True))
        print(f"{name:18} {clock:9.1f} µs, host {host:9.1f} µs")


def soak(profile: glslcoop.DeviceProfile) -> None:
    with glslcoop.open_device(profile) as device:
        kernel, total = device.kernel(glslcoop.compile(GLSL)), device.zeros(64, np.uint32)
        for index in range(1, 10_001):
            data = device.array(np.zeros(64 << index % 13, np.uint32))  # 256 bytes to 1 MB
            for _ in range(5):
                kernel({0: data}, push={"n": 1})
                kernel({0: total}, push={"n": 1})
            if index % 1000 == 0:
                device.wait()
                pages = int(Path("/proc/self/statm").read_text().split()[1])
                backend: Any = device._backend
                allocated = sum(each.size for each in backend.heap.memory._buffers)
                print(
                    f"{index * 10:7} dispatches: host {pages * PAGESIZE / 1e6:.1f} MB, device {allocated / 1e6:.1f} MB"
                )
        if (total.numpy() != 50_000).any():
            raise SystemExit("a dispatch was lost")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", type=int, default=0, help="an index in `glslcoop devices`")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--soak", action="store_true", help="watch the memory instead (on Linux)")
    options = parser.parse_args()
    profile = glslcoop.list_devices()[options.device]
    print(f"{profile.name} ({profile.driver})")
    if options.soak:
        soak(profile)
    else:
        compare(profile, options.rounds)


if __name__ == "__main__":
    main()
