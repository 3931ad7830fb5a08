"""The one error that users are meant to see."""


class InputError(ValueError):
    """A fault in the call or the data. The message names the cause and the remedy."""
