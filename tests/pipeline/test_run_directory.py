"""Which files of a run's directory are moved, and when its timestamps are restored."""

import os
import shutil
from pathlib import Path

import pytest

from seplimit import InputError
from seplimit.pipeline.run_directory import FINGERPRINT_BYTES, RunDirectory
from seplimit.utils.serialization import compute_sha256, write_json

RUN = Path("results/run")
CONFIG = {"run": "run", "seed": 1}
SOURCE = Path("events.csv")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def open_directory(result_files=(), config=CONFIG):
    directory = RunDirectory(RUN, config, result_files)
    directory.check_config_unchanged()
    directory.update_sources({str(SOURCE): SOURCE} if SOURCE.exists() else {})
    return directory


def run_jobs(*names, content="result"):
    directory = open_directory(names)
    for name in names:
        directory.record_job([str(RUN / name)])
        (RUN / name).parent.mkdir(exist_ok=True)
        (RUN / name).write_text(content)
    return directory


def test_only_written_files_are_superseded():
    run_jobs("figures/old.pdf", "figures/kept.pdf")
    (RUN / "figures/talk.pdf").write_text("talk")
    (RUN / "figures/drafts").mkdir()
    run_jobs("figures/kept.pdf")
    assert {path.name for path in RUN.glob("figures/*")} == {"kept.pdf", "talk.pdf", "drafts"}
    assert [path.name for path in RUN.glob("superseded/figures/*")] == ["old.pdf"]


def test_superseded_file_is_never_overwritten():
    for content in ("first", "second"):
        run_jobs("tables/old.csv", content=content)
        run_jobs("tables/new.csv")
    assert {path.read_text() for path in RUN.glob("superseded/tables/old*")} == {"first", "second"}


def test_file_restored_by_user_stays():
    run_jobs("figures/old.pdf")
    run_jobs("figures/new.pdf")
    shutil.copy(RUN / "superseded/figures/old.pdf", RUN / "figures")
    run_jobs("figures/new.pdf")
    assert (RUN / "figures/old.pdf").exists()


def test_other_workflows_jobs_do_not_start_the_run():
    open_directory().record_job(["plots/mass.pdf"])
    assert not RUN.exists()


def test_copy_gets_timestamps_in_job_order():
    run_jobs("events/a.parquet", "figures/a.pdf")
    paths = [RUN / name for name in ("figures/talk.pdf", "events/a.parquet", "figures/a.pdf")]
    paths[0].write_text("talk")
    for seconds, path in enumerate([RUN / "config.yaml", *reversed(paths)]):
        os.utime(path, (seconds, seconds))
    open_directory()
    talk, events, figure = (path.stat().st_mtime for path in paths)
    assert talk == 3 < events < figure


@pytest.mark.parametrize(("middle", "is_same"), [(b"0", True), (b"1", False)])
def test_fingerprint_follows_content_not_timestamp(middle, is_same):
    padding = b"0" * FINGERPRINT_BYTES
    SOURCE.write_bytes(padding + b"0" + padding)
    fingerprint = run_jobs("events/a.origin.json").fingerprints[str(SOURCE)]
    write_json(RUN / "events/a.origin.json", {"sha256": {str(SOURCE): compute_sha256(SOURCE)}})
    SOURCE.write_bytes(padding + middle + padding)
    os.utime(SOURCE, (1e9, 1e9))
    assert (open_directory().fingerprints[str(SOURCE)] == fingerprint) == is_same


def test_lost_metadata_refuses_other_settings():
    run_jobs("figures/a.pdf")
    open_directory(config=CONFIG | {"seed": 2})
    shutil.rmtree(".snakemake")
    open_directory(config=CONFIG | {"only": ["a"], "run": "renamed"})
    with pytest.raises(InputError, match="was made with another config"):
        open_directory(config=CONFIG | {"seed": 2})
