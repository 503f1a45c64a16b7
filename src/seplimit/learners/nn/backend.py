"""JAX's process-wide settings: the on-disk compilation cache, and the devices."""

import os
import warnings
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, cast

import jax
import numpy as np
from platformdirs import user_cache_path

from seplimit.errors import InputError
from seplimit.learners.base import Device

COMPILER_OPTIONS = {
    "xla_cpu_multi_thread_eigen": False,  # so that no result depends on the number of cores
    "xla_backend_optimization_level": 1,  # compiles a third faster, and runs as fast
}


@cache
def compile_function[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function on its first call with each set of shapes.

    Parameters
    ----------
    function
        A JAX-traceable function.

    Returns
    -------
    callable
        The compiled function.
    """
    return cast(Function, jax.jit(function, compiler_options=COMPILER_OPTIONS))


def use_device(name: Device) -> AbstractContextManager[None]:
    """Make a device the default within a block.

    Parameters
    ----------
    name : {"cpu", "gpu"}
        The kind of device.

    Returns
    -------
    context manager
        It restores the previous default.
    """
    return jax.default_device(get_device(name))


@cache
def get_device(name: Device) -> jax.Device:
    """Return the first device of a kind, with the compilation cache enabled.

    Parameters
    ----------
    name : {"cpu", "gpu"}
        The kind of device.

    Returns
    -------
    jax.Device
        The device to compute on.

    Raises
    ------
    InputError
        If JAX finds no such device.
    """
    _enable_compilation_cache()
    try:
        return jax.devices(name)[0]
    except RuntimeError as error:
        raise InputError(
            f"`device={name}`: JAX finds no such device; an NVIDIA GPU needs seplimit's `gpu` extra"
        ) from error


def _enable_compilation_cache() -> None:
    if jax.config.jax_compilation_cache_dir:  # the user's choice
        return
    # A cluster's nodes share the home directory, but not their instruction sets.
    instruction_sets = str(np.show_config(mode="dicts")["SIMD Extensions"]).encode()
    directory = user_cache_path("seplimit") / "xla" / f"{zlib.crc32(instruction_sets):08x}"
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError:
        return
    # An entry that cannot be read or written is compiled again, which costs only time.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    jax.config.update("jax_compilation_cache_dir", os.fspath(directory))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
