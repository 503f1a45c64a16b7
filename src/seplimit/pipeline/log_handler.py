"""Follow a run through Snakemake's log, since a module gets no `onstart` or `onsuccess` call."""

import logging
import sys
from typing import Any, override

from tqdm import tqdm

from seplimit.pipeline.run_directory import RunDirectory

PROGRESS_LINE_COUNT = 10  # where there is no terminal to redraw a bar on
BAR_FORMAT = "{l_bar}{bar}| {n} of {total} jobs [{elapsed}]"


class RunLogHandler(logging.Handler):
    """Record each starting job, show the progress of a quiet run, and name the page at the end.

    Parameters
    ----------
    directory
        The run's directory.
    is_quiet
        Whether Snakemake runs with `--quiet all`.
    is_dry_run
        Whether the jobs are only listed.
    """

    def __init__(self, directory: RunDirectory, is_quiet: bool, is_dry_run: bool) -> None:
        super().__init__()
        self.name = str(directory.path)
        self._directory = directory
        self._is_quiet = is_quiet
        self._is_dry_run = is_dry_run
        self._is_finished = False
        self._bar: Any = None

    @override
    def emit(self, record: logging.LogRecord) -> None:
        fields = vars(record)
        if fields.get("event") == "job_info" and not self._is_dry_run:
            self._directory.record_job(filter(None, [*fields["output"], fields["benchmark"]]))
        elif "done" in fields and "total" in fields:
            self._is_finished = fields["done"] == fields["total"]
            if self._is_quiet:
                self._show_progress(fields["done"], fields["total"])
        elif str(record.msg).startswith("Nothing to be done"):  # this record has no event type
            self._is_finished = True
        elif self._is_quiet and record.levelno >= logging.ERROR and record.msg:
            tqdm.write(record.getMessage(), sys.stderr)

    @override
    def close(self) -> None:
        # Snakemake calls this after its own last message.
        if self._bar is not None:
            self._bar.close()
        page_path = self._directory.path / "index.html"
        if self._is_finished and page_path.exists():
            print(f"The results are on one page: {page_path}", file=sys.stderr)
        self._is_finished = False
        super().close()

    def _show_progress(self, done_count: int, job_count: int) -> None:
        if sys.stderr.isatty():
            if self._bar is None:
                self._bar = tqdm(desc=self.name, total=job_count, bar_format=BAR_FORMAT, miniters=1)
            self._bar.update(done_count - self._bar.n)
        elif done_count * PROGRESS_LINE_COUNT % job_count < PROGRESS_LINE_COUNT:
            print(f"{done_count} of {job_count} jobs done", file=sys.stderr)
