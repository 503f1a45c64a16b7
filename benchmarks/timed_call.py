"""Time one call of seplimit's public API in a new process: python timed_call.py INPUT OUTPUT.

`common.time_analysis` runs this script with any checkout, so it uses only the public API.
"""

import json
import pickle
import re
import sys
import time
from pathlib import Path

import seplimit

WARM_UP_EVENT_COUNT = 500


def get_peak_megabytes():
    """Read Linux's high-water mark. `ru_maxrss` would start from that of the parent process."""
    status = Path("/proc/self/status")
    if not status.exists():
        return float("nan")
    return int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) * 1024 / 1e6


def main(input_path, output_path):
    with Path(input_path).open("rb") as stream:
        analysis, x, y, options = pickle.load(stream)
    # A first call on a few events keeps the imports out of the time. Starting the workers counts.
    step = max(len(y) // WARM_UP_EVENT_COUNT, 1)
    seplimit.jsd_before(x[::step], y[::step], threads=1)
    function = {"limit": seplimit.jsd_before, "select": seplimit.select}[analysis]
    initial_megabytes = get_peak_megabytes()
    start = time.perf_counter()
    result = function(x, y, **options)
    measurements = {
        "seconds": time.perf_counter() - start,
        "initial_megabytes": initial_megabytes,
        "peak_megabytes": get_peak_megabytes(),
    }
    Path(output_path).write_text(json.dumps(result.to_dict() | measurements))


if __name__ == "__main__":
    main(*sys.argv[1:])
