"""The failure of a request, as opposed to that of a shader."""


class Refusal(Exception):  # noqa: N818
    """What was asked cannot be done, and not because of a shader's text."""


class BuildError(Exception):
    """The build as a whole cannot go on: its job file is unreadable, or a worker died."""


def unreadable(path: str, error: OSError) -> Refusal:
    return Refusal(f"cannot read `{path}`: {error.strerror}")
