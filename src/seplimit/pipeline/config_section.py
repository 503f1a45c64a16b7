"""The base class and the field types of the config's sections."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from seplimit.errors import UnknownNameError
from seplimit.io.options import to_list

type OneOrMany[Item] = Annotated[list[Item], BeforeValidator(to_list)]


class ConfigSection(BaseModel):
    """A mapping in the config. An unknown key is an error that suggests the nearest valid one."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise UnknownNameError("key", key, cls.model_fields)
        return values
