"""The one error that means "fix your input", as opposed to a bug."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A parameter, dataset or file that cannot be used. The message names the cause and the fix."""

    def _render_traceback_(self) -> list[str]:
        # IPython's hook: in a notebook the message matters, and the stack does not.
        return [f"InputError: {self}"]


def suggest(name: str, choices: Iterable[str]) -> str:
    """The sentence that follows an unknown name: its nearest valid choice, or else all of them."""
    choices = list(choices)
    nearest = get_close_matches(name, choices, n=1)
    return f" Did you mean '{nearest[0]}'?" if nearest else f" Choose from: {', '.join(choices)}."
