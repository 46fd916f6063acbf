import itertools
import os

import pytest

from glslcoop import system

PATHS = ["".join(characters) for length in range(6) for characters in itertools.product("/.a", repeat=length)]


@pytest.mark.parametrize("name", ["basename", "dirname", "isabs", "splitdrive", "splitext"])
def test_a_path_is_taken_apart_as_os_path_does_it(name):
    assert list(map(getattr(system, name), PATHS)) == list(map(getattr(os.path, name), PATHS))


def test_paths_are_joined_as_os_path_does_it():
    pairs = list(itertools.product(PATHS[:40], repeat=2))
    assert [system.join(*pair) for pair in pairs] == [os.path.join(*pair) for pair in pairs]
