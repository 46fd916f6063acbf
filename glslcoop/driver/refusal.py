"""The failure of a request, as opposed to that of a shader."""


class Refusal(Exception):  # noqa: N818
    """What was asked cannot be done, and not because of a shader's text."""


def unreadable(path: str, error: OSError) -> Refusal:
    return Refusal(f"cannot read `{path}`: {error.strerror}")
