"""Keep a run's directory consistent with its config, changing only files that jobs wrote."""

import json
import os
import time
import zlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from seplimit.errors import InputError
from seplimit.utils.atomic import write_atomically
from seplimit.utils.serialization import compute_sha256, read_json, write_json

FINGERPRINT_BYTES = 1 << 16  # from each end of a file; reading all would delay every start
TIMESTAMP_STEP_NS = 10_000  # Snakemake compares timestamps as floats, which resolve this
RESULT_DIRECTORIES = ("figures/", "tables/", "models/")
CONFIG_SOURCE = "<config>"  # the manifest's name for the run's config.yaml


class RunDirectory:
    """The directory `results/<run>`, with a manifest of what the jobs read and wrote.

    Parameters
    ----------
    path
        The directory. It need not exist.
    config
        The merged config.
    result_files
        The figures and tables of `config`, relative to `path`.

    Attributes
    ----------
    fingerprints : dict
        For each source, a value that changes when it is replaced, but not when it is copied.
    """

    def __init__(self, path: Path, config: Mapping[str, Any], result_files: Collection[str]):
        self.path = path
        self._config = json.loads(json.dumps(config, default=str))
        self._result_files = result_files
        self._config_path = path / "config.yaml"
        self._manifest_path = path / ".manifest.json"
        # Exists as long as Snakemake's metadata covers the directory's whole lifetime.
        self._marker_path = Path(".snakemake", "seplimit", path.name)
        manifest = read_json(self._manifest_path) if self._manifest_path.exists() else {}
        self._outputs: list[str] = manifest.get("outputs", [])  # in the order of their jobs
        # For each source, the fingerprint that its content had first, and its current one.
        self.fingerprints: dict[str, list[int]] = manifest.get("fingerprints", {})
        self._latest: dict[str, list[int]] = manifest.get("latest", {})
        self._has_started = False

    def check_config_unchanged(self) -> None:
        """Refuse another config once Snakemake's metadata is lost.

        Without it, Snakemake considers every result up to date.

        Raises
        ------
        InputError
            If the results may come from other settings.
        """
        if self._marker_path.exists() or not self._config_path.exists():
            return
        ignored = {"run": None, "only": None}  # these keys change no result
        stored = None
        with suppress(yaml.YAMLError, TypeError):
            stored = yaml.safe_load(self._config_path.read_bytes()) | ignored
        if stored != self._config | ignored:
            raise InputError(
                f"{self.path} was made with another config ({self._config_path}), and .snakemake "
                "no longer tells which results the change affects; use that config, or another "
                "`run`"
            )

    def update_sources(self, sources: Mapping[str, Path]) -> None:
        """Fingerprint the files that jobs read, and undo the effect of a copy on timestamps.

        `cp -r` dates files in an arbitrary order, so Snakemake would rerun every job.

        Parameters
        ----------
        sources
            The scripts and input files, by names that are the same in a copy.
        """
        if self._config_path.exists():  # it reveals a copy of this directory alone
            sources = {**sources, CONFIG_SOURCE: self._config_path}
        is_copy = is_modified = False
        for name, path in sources.items():
            previous = self._latest.get(name)
            current = self._latest[name] = _compute_fingerprint(path)
            if current != previous:
                if previous and self._has_same_content(path, current, previous):
                    is_copy = True
                else:
                    is_modified |= bool(previous)
                    self.fingerprints[name] = current
        # Without Snakemake's metadata, only its timestamp reveals a modified source.
        if is_copy and (self._marker_path.exists() or not is_modified):
            with suppress(OSError):  # a read-only copy
                start = time.time_ns()
                for index, name in enumerate(self._outputs):
                    timestamp = start + index * TIMESTAMP_STEP_NS
                    if (self.path / name).exists():
                        os.utime(self.path / name, ns=(timestamp, timestamp))
                self._write_manifest()

    def record_job(self, output_paths: Iterable[str]) -> None:
        """Add the outputs of a starting job to the manifest.

        Parameters
        ----------
        output_paths
            The job's outputs. Those outside this directory are ignored.
        """
        paths = (path for path in map(Path, output_paths) if path.is_relative_to(self.path))
        if names := [path.relative_to(self.path).as_posix() for path in paths]:
            if not self._has_started:
                self._start_run()
            self._outputs = [name for name in self._outputs if name not in names] + names
            self._write_manifest()

    def _start_run(self) -> None:
        """Mark the run as unfinished, and move the results that the config no longer has."""
        self._has_started = True
        if not self._config_path.exists():
            self._marker_path.parent.mkdir(parents=True, exist_ok=True)
            self._marker_path.touch()
        self.path.mkdir(parents=True, exist_ok=True)
        for name in ("index.html", "provenance.json"):
            (self.path / name).unlink(missing_ok=True)
        text = yaml.safe_dump(
            self._config, allow_unicode=True, default_flow_style=None, sort_keys=False
        )
        with write_atomically(self._config_path) as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")
        self._latest[CONFIG_SOURCE] = _compute_fingerprint(self._config_path)
        for name in [*self._outputs]:
            if name.startswith(RESULT_DIRECTORIES) and name not in self._result_files:
                self._outputs.remove(name)
                if (self.path / name).is_file():
                    _move_without_overwriting(self.path / name, self.path / "superseded" / name)

    def _has_same_content(self, path: Path, current: list[int], previous: list[int]) -> bool:
        if current[:2] != previous[:2]:
            return False
        if current[0] <= 2 * FINGERPRINT_BYTES:
            return True
        origins = map(read_json, self.path.glob("events/*.origin.json"))
        checksums = {origin["sha256"].get(str(path)) for origin in origins} - {None}
        return len(checksums) == 1 and compute_sha256(path) in checksums

    def _write_manifest(self) -> None:
        sources = {"fingerprints": self.fingerprints, "latest": self._latest}
        write_json(self._manifest_path, {"outputs": self._outputs, **sources})


def _compute_fingerprint(path: Path) -> list[int]:
    """Return the size, the checksum of both ends and the timestamp."""
    status = path.stat()
    with path.open("rb") as file:
        ends = file.read(FINGERPRINT_BYTES)
        file.seek(max(0, status.st_size - FINGERPRINT_BYTES))
        ends += file.read()
    return [status.st_size, zlib.crc32(ends), status.st_mtime_ns]


def _move_without_overwriting(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    suffixes = count(2)
    while destination.exists():
        destination = destination.with_stem(f"{source.stem}.{next(suffixes)}")
    source.rename(destination)
