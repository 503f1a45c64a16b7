"""Check that JAX can use a GPU, without importing it. The submitting host may have no GPU."""

from importlib import metadata, util

from seplimit.pipeline.config import Config

PLUGIN_NAMESPACE = "jax_plugins"  # JAX looks for a package and for entry points of this name


def describe_missing_gpu_support(config: Config) -> str | None:
    """Find out whether a job would need JAX's GPU support, and it is not installed.

    Parameters
    ----------
    config
        The config with the selected studies.

    Returns
    -------
    str or None
        The problem and its remedy, or None if there is no problem.
    """
    studies = config.studies.values()
    uses_jax = any(s.limit_events or s.scan or s.select or s.score for s in studies)
    if config.device == "cpu" or not uses_jax:
        return None
    if util.find_spec(PLUGIN_NAMESPACE) or metadata.entry_points(group=PLUGIN_NAMESPACE):
        return None
    return (
        "`device: gpu` also covers the limit, but JAX's GPU support is not installed; "
        "run `pip install 'seplimit[gpu]'`, or set `device: cpu`"
    )
