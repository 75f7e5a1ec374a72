"""The one exception that means "the input is at fault"."""


class InputError(ValueError):
    """Bad input or usage. The message names the cause and, where it can, the fix."""
