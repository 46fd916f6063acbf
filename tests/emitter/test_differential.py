"""A quick slice of tools/differential.py."""

import pytest
from builds import Fault, build_with_glslang
from differential import compare
from random_programs.programs import generate


@pytest.fixture
def three_ways(tool, lavapipe):
    tool("spirv-val"), tool("glslang")
    return lambda program, peer=build_with_glslang: compare(program, peer, lavapipe)


# The validation layers break glslang's module of program 1 as they specialize it, and then report it.
@pytest.mark.parametrize("seed", [0, 2, 3])
def test_three_ways_agree(seed, three_ways):
    three_ways(generate(seed))


def test_a_difference_is_noticed(three_ways):
    def other_peer(source, *rest):
        return build_with_glslang(source.replace("trace ^ ticks", "~trace ^ ticks"), *rest)

    with pytest.raises(Fault, match="we and glslang differ"):
        three_ways(generate(0), other_peer)


def test_a_seed_names_one_program():
    assert generate(7).source == generate(7).source != generate(8).source
