"""Public functions that list every keyword for editors, and pass on only those that were given."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def implemented_by(
    implementation: Callable[..., Result],
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """The decorated function lends its signature and docstring, and its body never runs.

    A preset or a file can change a default, so a keyword left out differs from one that is given.
    """

    def decorate(declaration: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        @functools.wraps(declaration)
        def call(*arguments: Any, **keywords: Any) -> Result:
            return implementation(*arguments, **keywords)

        return call

    return decorate
