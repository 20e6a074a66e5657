"""Watch what a loss function does to a network's feature space."""


class GovizError(Exception):
    """A problem the user can fix. Its text names the cause and is shown as it is, with no traceback."""
