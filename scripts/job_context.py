"""Set up a job on import: its files and parameters, its log, and a one-line error report."""

import importlib.util
import os
import sys
import traceback
from pathlib import Path
from typing import Any

snakemake = sys.modules["__main__"].snakemake
inputs = snakemake.input
outputs = snakemake.output
params = snakemake.params
wildcards = snakemake.wildcards

# A conda environment has the libraries, but not seplimit itself.
if importlib.util.find_spec("seplimit") is None:
    init_path = Path(os.environ["SEPLIMIT_PACKAGE"], "__init__.py")
    spec: Any = importlib.util.spec_from_file_location("seplimit", init_path)
    sys.modules["seplimit"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["seplimit"])

from seplimit.errors import InputError  # noqa: E402
from seplimit.utils.process import configure_process, install_signal_handlers  # noqa: E402

# Redirect the file descriptor, since compiled libraries write to it too.
terminal = os.fdopen(os.dup(2), "w", buffering=1)
with Path(snakemake.log[0]).open("w") as log_file:
    os.dup2(log_file.fileno(), 2)


def _report_error(error_type: type[BaseException], error: BaseException, _: Any) -> None:
    is_expected = isinstance(error, InputError | OSError)
    message = error if is_expected else f"{error_type.__name__}: {error} (see {snakemake.log[0]})"
    print(f"Error in {' '.join([snakemake.rule, *wildcards])}: {message}", file=terminal)
    traceback.print_exception(error)


sys.excepthook = _report_error
install_signal_handlers()
configure_process()
# Local jobs share a GPU, of whose memory the first would otherwise allocate three quarters.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def write_measurements(stage: str, **content: Any) -> None:
    """Write the JSON file of a measuring job.

    Parameters
    ----------
    stage
        The rule's original name, which a module may have changed.
    **content
        The `rows`, and any other results.
    """
    from seplimit.utils.serialization import write_json  # loads NumPy, so after configure_process

    write_json(outputs.rows, {"study": wildcards.study, "stage": stage, **content})
