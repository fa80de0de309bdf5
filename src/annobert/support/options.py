"""Validated keywords, which the command also offers as flags."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from annobert.errors import AnnoBERTError, quoted, setting, unknown


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return [str(part) for part in value] if isinstance(value, list | tuple) else value


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, Path | int) else value


def parse_pairs(value: Any) -> Any:
    """Turn `a=1,b=2` into a mapping. The last `=` divides, so that `>=0=fine` has a key."""
    if isinstance(value, str):
        pairs = [part.rpartition("=") for part in value.split(",")]
        if not all(equals for _, equals, _ in pairs):
            raise ValueError("write it as FROM=TO,FROM=TO")
        return {key.strip(): target.strip() for key, _, target in pairs}
    if isinstance(value, dict):
        return {str(key): "" if target is None else str(target) for key, target in value.items()}
    return value


def _words_or_pairs(value: Any) -> Any:
    is_list = isinstance(value, list | tuple) or (isinstance(value, str) and "=" not in value)
    return _split_commas(value) if is_list else parse_pairs(value)


def _number_or_pairs(value: Any) -> Any:
    return parse_pairs(value) if isinstance(value, str) and "=" in value else value


Name = Annotated[str, BeforeValidator(_as_text)]
Names = Annotated[tuple[str, ...], BeforeValidator(_split_commas)]
Share = Annotated[float, Field(gt=0, le=1)]
Shares = Annotated[Share | dict[str, Share], BeforeValidator(_number_or_pairs)]
LabelWords = Annotated[tuple[str, ...] | dict[str, str], BeforeValidator(_words_or_pairs)]


class Options(BaseModel):
    """Validated keywords, whose faults come as an AnnoBERTError."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Build it from a user's values, whose types are yet to be checked."""
        return cls(**values)

    if not TYPE_CHECKING:  # Editors then complete the fields themselves.

        def __init__(self, **values: Any) -> None:
            try:
                super().__init__(**values)
            except ValidationError as error:
                fault = error.errors()[0]
                name = fault["loc"][0]
                if fault["type"] == "extra_forbidden":
                    raise unknown("setting", name, type(self).model_fields) from None
                reason = fault["msg"].removeprefix("Value error, ")
                raise AnnoBERTError(
                    f"{setting(str(name))} cannot be {quoted(fault['input'])}: {reason}."
                ) from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise AnnoBERTError(f"Cannot read the settings in {path} as TOML: {error}.") from error
    return {name.replace("-", "_"): value for name, value in values.items()}
