"""The check, made before every command, that no output is one of its inputs."""

import functools
from pathlib import Path
from typing import Any

from annobert.cli.flags import Command
from annobert.support.files import refuse_input_as_output

_OUTPUTS = ("out", "consensus", "picture")
# Options whose text may be a path. Every other path is a Path by its type.
_MAY_NAME_A_FILE = ("groups", "attributes", "encoder", "word_vectors", "start")


def guarding_inputs(command: Command) -> Command:
    @functools.wraps(command)
    def run(**values: Any) -> None:
        inputs = [
            one
            for name, value in values.items()
            for one in (value if isinstance(value, list | tuple) else [value])
            if name not in _OUTPUTS
            and (isinstance(one, Path) or (one and name in _MAY_NAME_A_FILE))
        ]
        for name in _OUTPUTS:
            if values.get(name):
                refuse_input_as_output(values[name], inputs)
        command(**values)

    return run
