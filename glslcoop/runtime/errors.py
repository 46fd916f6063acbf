"""The one error of running. It lives apart so that catching it imports no NumPy."""


class RunError(Exception):
    """A kernel cannot run as asked, or did something undefined while it ran."""
