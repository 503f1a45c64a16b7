"""Give the values of `--config` the types that they would have in a config file."""

from collections.abc import Iterable, MutableMapping
from contextlib import suppress
from typing import Any

import yaml


def restore_override_types(config: MutableMapping[Any, Any], arguments: Iterable[str]) -> None:
    """Replace the text that Snakemake made of nested `--config` values by their YAML values.

    Parameters
    ----------
    config
        The merged config, which is changed in place.
    arguments
        The `key=value` arguments of `--config`.
    """
    for argument in arguments:
        key, _, text = argument.partition("=")
        with suppress(yaml.YAMLError):  # Snakemake keeps such a value as text too
            _replace_values(
                config, {key: yaml.load(text, yaml.BaseLoader)}, {key: yaml.safe_load(text)}
            )


def _replace_values(config: Any, untyped: dict[str, Any], typed: dict[Any, Any]) -> None:
    if not isinstance(config, MutableMapping):
        return
    for (key, text), value in zip(untyped.items(), typed.values(), strict=False):
        if isinstance(text, dict):
            # A module may have been given only the section under `key`.
            _replace_values(config.get(key, config), text, value)
        elif key in config and config[key] == text:
            config[key] = value
