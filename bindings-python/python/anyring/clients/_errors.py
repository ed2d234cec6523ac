"""The error for a cached value that cannot be read."""


class UnreadableValueError(ValueError):
    """A stored value is corrupt, too large, or in a format that the client was not set to read."""

    __module__ = "anyring.clients.values"
