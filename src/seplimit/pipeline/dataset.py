"""The schema of a dataset in the config. The reference is generated from its docstring."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, create_model, field_validator, model_validator

from seplimit.errors import InputError, UnknownNameError
from seplimit.io.options import READ_OPTION_SPECS, ReadOptions
from seplimit.io.paths import resolve_paths
from seplimit.pipeline.config_section import ConfigSection, OneOrMany
from seplimit.synthetic import GENERATORS

_FIELDS_BY_KIND: dict[str, Any] = {
    "value": (str | None, None),
    "list": (OneOrMany[str], []),
    "mapping": (dict[str, float | str], {}),
    "count": (PositiveInt | None, None),
}
# The key for `files` is `path`. Scores and spectators belong to a study, and the seed to the run.
_READ_FIELDS = {
    name: _FIELDS_BY_KIND[spec.kind]
    for name, spec in READ_OPTION_SPECS.items()
    if name not in ("files", "score", "spectator", "seed")
}
_ReadSection: Any = create_model("ReadSection", __base__=ConfigSection, **_READ_FIELDS)


class DatasetConfig(_ReadSection):
    """A source of events. It has the fields of `ReadOptions` as keys, and these.

    Attributes
    ----------
    path
        One or more files with a label column. Each may also be `file.root:tree`, a pattern or a
        directory. Any files override `generator`, which overrides `urls`.
    generator
        Synthetic events: `higgs_stand_in`, `susy_stand_in`, `hzz`, `gaussian_ladder`,
        `gaussian_shifts` or `gaussian_widths`.
    urls
        The addresses of one file, which are tried in turn.
    sha256
        With it, the whole download is fetched and checked.
    label
        The column of the class, by default `label`; or one flag for each class, as a list or a
        pattern. Without that column, `diff` and `matrix` take each entry of `path` as a class.
    signal_label, background_label
        As the command's options, but YAML's Booleans are accepted too.
    events
        From files, a seeded sample of at most so many, by default `all`. From a download, its first
        rows, and fewer is an error; but for `significance` it is fetched whole and sampled.
    subsets
        The number of disjoint subsets, each split 70/30. By default 10, or fewer where one would
        hold under 100 events of a class.
    synthetic
        Label every figure and table as synthetic. It is always true for a generator.
    title, credit
        What figures and tables call the events, by default the dataset's name, and their source.
    """

    path: OneOrMany[str] = []
    generator: str | None = None
    urls: OneOrMany[str] = []
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None
    label: str | list[str] | Literal[False] | None = None
    signal_label: str | bool | None = None
    background_label: OneOrMany[str | bool] = []
    subsets: Annotated[int, Field(ge=1, le=100)] | None = None
    synthetic: bool = False
    title: str | None = None
    credit: str | None = None

    @field_validator("events", mode="before")
    @classmethod
    def _parse_event_count(cls, value: Any) -> Any:
        """Accept "all", and numbers such as 5e6, which YAML reads as text."""
        return None if value == "all" else float(value) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _select_source(self) -> Self:
        if urls := [spec for spec in (*self.path_specs, *self.friend) if "://" in spec]:
            raise InputError(f"{urls[0]} is no local file; the key `urls` downloads a dataset")
        if specs := [spec for spec in (*self.path_specs, *self.friend) if "{" in spec]:
            raise InputError(f"Snakemake takes braces for a wildcard; rename {specs[0]}")
        if self.path_specs:
            self.generator = None
        if self.path_specs or self.generator:
            self.urls = []
            self.sha256 = None
        elif not self.urls:
            raise InputError("expected `path`, `urls`, `generator`, or `signal` and `background`")
        if self.generator and self.generator not in GENERATORS:
            raise UnknownNameError("generator", self.generator, GENERATORS)
        if self.generator and not self.events:
            raise InputError(f"`generator: {self.generator}` requires a number of `events`")
        self.synthetic |= bool(self.generator)
        return self

    @property
    def path_specs(self) -> list[str]:
        """The files, patterns and directories as they are written."""
        return [*self.path, *self.signal, *self.background]

    @property
    def input_paths(self) -> list[Path]:
        """Every file on disk, friends too, with patterns and directories expanded."""
        specs = [*self.path_specs, *self.friend]
        paths = (file.path for spec in specs for file in resolve_paths(spec))
        return list(dict.fromkeys(path for path in paths if isinstance(path, Path)))

    @property
    def conversion_settings(self) -> dict[str, Any]:
        """The keys that the converted events depend on."""
        excluded_keys = {"subsets", "synthetic", "title", "credit"}
        has_class_options = self.background_label or self.signal_weight or self.background_weight
        if not has_class_options and str(self.label).lower() != "classid":  # TMVA's label
            excluded_keys.add("signal_label")
        return self.model_dump(exclude=excluded_keys)

    def to_read_options(self, **overrides: Any) -> ReadOptions:
        """Convert the dataset's keys to the reader's options.

        Parameters
        ----------
        **overrides
            Fields of `ReadOptions` that replace the dataset's.

        Returns
        -------
        ReadOptions
            For a generator or a download, `files` holds its name or first URL.
        """
        files = self.path if self.path_specs else [self.generator or self.urls[0]]
        options = self.model_dump(include=set(_READ_FIELDS))
        has_label_column = not self.signal and self.label is not False
        options["label"] = self.label or ("label" if has_label_column else None)
        return ReadOptions(files, **options | overrides)

    def resolve_relative_paths(self, fallback_directory: Path) -> Self:
        """Look for the files that the working directory lacks in another directory.

        Parameters
        ----------
        fallback_directory
            The Snakefile's directory, which differs under `--directory`.

        Returns
        -------
        DatasetConfig
            A copy with the paths that exist.
        """

        def resolve_spec(spec: str) -> str:
            for candidate in (spec, str(fallback_directory / spec)):
                with suppress(InputError):
                    resolve_paths(candidate)
                    return candidate
            return spec

        file_lists = self.model_dump(include={"path", "signal", "background", "friend"})
        changes = {key: list(map(resolve_spec, specs)) for key, specs in file_lists.items()}
        scale = {resolve_spec(spec): factor for spec, factor in self.scale.items()}
        return self.model_copy(update={**changes, "scale": scale})
