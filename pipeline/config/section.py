"""What every section of params.yaml is made from."""

import difflib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from kgcap.decoding.settings import MAX_BEAM_SIZE

FilePath = Annotated[Path, Field(strict=False)]
BeamSize = Annotated[int, Field(ge=1, le=MAX_BEAM_SIZE)]
Precision = Literal["auto", "float32", "bfloat16"]


def _one_fault_for_both(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        raise ValueError(
            f"Input should be a whole number above 0 or auto, not {value!r}."
        ) from error


CountOrAuto = Annotated[PositiveInt | Literal["auto"], WrapValidator(_one_fault_for_both)]


class Section(BaseModel):
    model_config = ConfigDict(
        strict=True, frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                close = difflib.get_close_matches(str(key), known, n=1)
                advice = f"Did you mean '{close[0]}'?" if close else f"Known: {', '.join(known)}."
                raise ValueError(f"unknown key '{key}'. {advice}")
        return given

    def with_paths(self, change: Callable[[Path], Path]) -> Self:
        """A copy in which each path is changed."""
        sections = {k: v.with_paths(change) for k, v in self if isinstance(v, Section)}
        paths = {key: change(value) for key, value in self if isinstance(value, Path)}
        return self.model_copy(update=sections | paths)


def flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested sections' values, under keys such as model.width."""
    for key, value in values.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
