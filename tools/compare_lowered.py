"""Run random cooperative programs as they are and lowered, and compare all their arrays, which must be equal.

A program is named by its seed, which also picks the subgroup size among 8, 32 and 64. Both forms run on the executor,
where lowering must add no finding of the sanitizer. With `--device`, the lowered form runs there instead.

With `--lower-for`, the sizes are the profile's, seven programs in eight have matrices, and their shapes and types are
mostly those that devices have tiles for. The lowered form must need nothing cooperative that the profile lacks.
"""

from __future__ import annotations

import argparse
import copy
import subprocess
import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from random_programs.cooperative import Program
from random_programs.cooperative_matrices import Matrices
from random_programs.cooperative_vectors import Vectors

import glslcoop
from glslcoop.devices.check import lacking
from glslcoop.devices.profile import load_profile
from glslcoop.devices.subgroups import requirable_sizes

SUBGROUP_SIZES = (8, 32, 64)
TARGETS = ("vulkan1.3", "vulkan1.3", "vulkan1.3", "vulkan1.1", "vulkan1.2")  # only the first has integer dot products


Arrays = dict[int | str, NDArray[Any]]


class Fault(Exception):
    pass


def generate(seed: int, for_tiles: bool = False) -> Program:
    program = Program(seed)
    if seed % (8 if for_tiles else 2) == 1:
        Vectors(program).write()
    else:
        Matrices(program, for_tiles).write()
    return program


def subgroup_size(seed: int, profile: glslcoop.DeviceProfile | None = None) -> int:
    sizes = list(SUBGROUP_SIZES)
    if profile is not None:
        sizes = [size for size in requirable_sizes(profile, "GLCompute") if size <= 64] or [profile.subgroup_size]
    return sizes[seed % len(sizes)]


def outcome(program: Program, shader: glslcoop.Shader, size: int, device: str) -> tuple[Arrays, set[str]]:
    """All arrays after a run on copies, and the names of its findings."""
    buffers, push = copy.deepcopy((program.buffers, program.push))
    spec = {each.name: program.spec[each.name] for each in shader.reflection.spec_constants}
    with warnings.catch_warnings(action="ignore"):
        result = glslcoop.run(shader, buffers, spec=spec, push=push, subgroup_size=size, device=device)
    raw: list[tuple[int | str, Any]] = [*buffers.items(), *push.items()]
    arrays: Arrays = {key: np.ravel(each).view(program.dtypes[key]) for key, each in raw}
    return arrays, {finding.name for finding in result.findings}


def compare(
    program: Program,
    size: int,
    target_env: str = TARGETS[0],
    device: str = "cpu",
    profile: glslcoop.DeviceProfile | None = None,
) -> glslcoop.Shader:
    """Raises `Fault`, or gives the lowered shader."""
    native = glslcoop.compile(program.source, debug=True, hazards=False)
    lowered = glslcoop.compile(
        program.source,
        debug=True,
        hazards=False,
        target_env=target_env,
        lower=() if profile else ("vectors", "matrices"),
        lower_for=profile,
        spec={each.name: program.spec[each.name] for each in native.reflection.spec_constants},
        subgroup_size=size,
    )
    if profile is None:
        left = [name for name in lowered.reflection.capabilities if "Cooperative" in name or "LongVector" in name]
    else:
        left = sorted(lacking(lowered.spirv, profile, program.spec))
    if left:
        raise Fault(f"the lowered module still needs {left[0]}")
    (expected, known), (found, findings) = (
        outcome(program, native, size, "cpu"),
        outcome(program, lowered, size, device),
    )
    for key, array in expected.items():
        for index in np.flatnonzero(array != found[key]):
            raise Fault(f"element {index} of array {key} is {found[key][index]}, not {array[index]}")
    if findings - known:
        raise Fault(f"lowering adds findings: {', '.join(findings - known)}")
    return lowered


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--subgroup-size", type=int, help="for all programs")
    parser.add_argument("--lower-for", type=load_profile, metavar="PROFILE")
    parser.add_argument("--show", type=int, metavar="SEED", help="print a program")
    options = parser.parse_args()
    profile = options.lower_for
    if options.show is not None:
        print(generate(options.show, bool(profile)).source)
        return 0
    faults = with_tiles = 0
    for seed in range(options.first, options.first + options.count):
        size, target_env = options.subgroup_size or subgroup_size(seed, profile), TARGETS[seed % len(TARGETS)]
        try:
            lowered = compare(generate(seed, bool(profile)), size, target_env, options.device, profile)
            with_tiles += bool(lowered.reflection.matrix_combinations)
            command = ["spirv-val", "--target-env", target_env, "-"]
            if complaint := subprocess.run(command, input=lowered.spirv, capture_output=True).stderr:
                raise Fault(complaint.decode())
        except (Fault, glslcoop.CompileError, glslcoop.RunError) as fault:
            faults += 1
            print(f"seed {seed}: {str(fault)[:400]}", flush=True)
    print(f"{options.count} programs, {with_tiles} with matrix instructions once lowered, {faults} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
