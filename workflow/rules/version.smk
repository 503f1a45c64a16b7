# Included first, since the other files import modules that another version may not have.

from seplimit.version import __version__

WORKFLOW_VERSION = "0.3.0"
if WORKFLOW_VERSION != __version__:
    raise SystemExit(
        f"This directory is from seplimit {WORKFLOW_VERSION}, but {__version__} is installed; "
        f"run `seplimit init --update {WORKFLOW_DIRECTORY}`"
    )
