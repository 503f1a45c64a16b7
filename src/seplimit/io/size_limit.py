"""The refusal of a read that is too large, before it exhausts the memory."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

from seplimit.data.validation import MAX_EVENT_COUNT
from seplimit.errors import InputError

CGROUP_LIMIT_PATH = Path("/sys/fs/cgroup/memory.max")  # a container's limit, or "max"
COPY_COUNT = 3  # the batches, the data frame, and the encoded array of any analysis
SAMPLING_HINT = "take a sample, as with `events=1000000`"


def get_memory_limit() -> float:
    """Get the memory that this process may use.

    Returns
    -------
    float
        The least of the physical memory, the container's limit and ``ulimit -v``, in bytes.
        Infinite on Windows.
    """
    if sys.platform == "win32":
        return math.inf
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])  # -1 if unlimited
    with suppress(OSError, ValueError):
        limits.append(int(CGROUP_LIMIT_PATH.read_text(encoding="ascii")))
    return min(limit for limit in limits if limit > 0)


def check_read_size(
    event_count: int, byte_count: float = 0, memory_limit: float = math.inf
) -> None:
    """Validate the size of the events that are known so far.

    Parameters
    ----------
    event_count, byte_count
        Their number, and the size of their columns.
    memory_limit
        The bytes that all copies of them may take.

    Raises
    ------
    InputError
        If there are more than `MAX_EVENT_COUNT`, or if they do not fit in memory.
    """
    if event_count > MAX_EVENT_COUNT:
        raise InputError(
            f"{event_count:,} events exceed the maximum of {MAX_EVENT_COUNT:,}; {SAMPLING_HINT}"
        )
    if COPY_COUNT * byte_count > memory_limit:
        raise InputError(
            f"the input has at least {event_count:,} events, which need more than the "
            f"{memory_limit / 1e9:.1f} GB of memory that are available; {SAMPLING_HINT}"
        )
