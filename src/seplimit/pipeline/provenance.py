"""The software versions that a run records."""

import platform
from importlib import metadata

from seplimit.version import __version__

LIBRARIES = (
    "numpy", "scipy", "numba", "scikit-learn", "jax", "optax", "tensorflow", "pandas", "pyarrow",
    "matplotlib", "snakemake",
)  # fmt: skip


def get_versions() -> dict[str, str]:
    """Return the versions of seplimit, Python, the platform and the libraries in use.

    Returns
    -------
    dict
        The versions by name. In a conda job the host's libraries follow the job's on the path,
        so the first distribution of each name counts.
    """
    installed: dict[str, str] = {}
    for distribution in metadata.distributions():
        name = distribution.name.lower().replace("_", "-").removesuffix("-cpu")
        installed.setdefault(name, distribution.version)
    libraries = {name: installed[name] for name in LIBRARIES if name in installed}
    system = {"python": platform.python_version(), "platform": platform.platform()}
    return {"seplimit": __version__, **system, **libraries}
