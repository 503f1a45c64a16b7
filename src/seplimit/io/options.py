"""The options for reading events, shared by the library, the command and the config.

Each field of `ReadOptions` becomes a parameter of `read_events`, a command-line option and a
dataset key, and its docstring entry becomes their help text. The module imports nothing slow,
because ``seplimit --help`` needs it.
"""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args

from seplimit.errors import InputError

type Files = str | Path | Sequence[str | Path]
type Column = str | int  # a name, a position in a file without a header, or an expression
type Columns = Column | Sequence[Column]
type Scores = Columns | Mapping[Any, Column]
type Scales = Mapping[Any, float | str]
type FileRole = Literal["labelled", "unlabelled", "signal", "background"]


class OptionSpec(NamedTuple):
    """The description of one option, from which each interface builds its own form of it.

    Attributes
    ----------
    section
        The group of options in ``--help``. The first three hold the dataset keys.
    kind
        The type of its value.
    metavar
        The placeholder for its value in ``--help``.
    help
        Its entry in the docstring of `ReadOptions`.
    """

    section: Literal["files", "events", "weights", "analysis", "run"]
    kind: Literal["value", "list", "mapping", "count", "seed"]
    metavar: str
    help: str = ""


@dataclass(frozen=True)
class ReadOptions:
    """The events and columns to read.

    Attributes
    ----------
    files
        Files of events. Without `label`, each file, pattern or directory is one class, which is
        named by the file's name without its suffix.
    label
        The column of the class; without a header, the columns are 0, 1, ... Several columns, as
        'label_*' or 'isB,isC', are one flag for each class, and events with no flag are left out.
    signal_label
        Needed unless the labels are 0/1, ±1, true/false, s/b or signal/background.
    background_label
        The labels to keep as background (default: all but the signal's).
    signal
        Files of signal events, in place of `files` and `label`.
    background
        Files of background events, with `signal`.
    friend
        Files with further columns, joined row by row: one for each input file, or one of their
        total length, in their order with `signal` first. One input file takes any number.
    columns
        Column names for text files without a header.
    variables
        Names, patterns or expressions, as 'jet_*', 'Jet_pt[:4]' or 'met/ht'. A list without an
        index is taken whole (default: all columns but lists, identifiers, weights, class flags,
        spectators and the sources of scores).
    exclude
        Names or patterns to remove from the variables.
    cut
        Keep the events that pass, as 'nJet >= 4 && Sum$(Jet_btag > 0.7) >= 2'.
    classes
        The labels, flags or files' names to keep, in this order (default: all).
    group
        Equal for rows that belong together, such as the candidates of one collision.
    events
        The maximum size of a seeded sample, whose weights are scaled to the yields of all events.
    weight
        The weight of every event. Some may be negative.
    signal_weight
        A further factor for signal events.
    background_weight
        A further factor for background events.
    scale
        A further factor for each file or pattern, such as 0.83 for 'ttbar_*.root'.
    score
        Classifier outputs, as columns or expressions. None of them is a variable. For a matrix,
        a mapping from each class to its output.
    spectator
        One or two columns or expressions to hold fixed, such as the mass in a bump hunt. They are
        not variables, and the background is reweighted to the signal's spectrum in them.
    seed
        The random seed (default: 0).

    Raises
    ------
    InputError
        If the options are incomplete or contradict each other.
    """

    files: Annotated[Files, OptionSpec("files", "list", "FILE")] = ()
    _: KW_ONLY
    label: Annotated[Columns | None, OptionSpec("files", "value", "COLUMN")] = None
    signal_label: Annotated[object, OptionSpec("files", "value", "VALUE")] = None
    background_label: Annotated[object, OptionSpec("files", "list", "VALUE")] = None
    signal: Annotated[Files, OptionSpec("files", "list", "FILE")] = ()
    background: Annotated[Files, OptionSpec("files", "list", "FILE")] = ()
    friend: Annotated[Files, OptionSpec("files", "list", "FILE[:TREE]")] = ()
    columns: Annotated[Sequence[str] | None, OptionSpec("files", "list", "NAME")] = None
    variables: Annotated[Columns | None, OptionSpec("events", "list", "NAME")] = None
    exclude: Annotated[Columns, OptionSpec("events", "list", "NAME")] = ()
    cut: Annotated[str | None, OptionSpec("events", "value", "EXPRESSION")] = None
    classes: Annotated[object, OptionSpec("events", "list", "CLASS")] = None
    group: Annotated[Column | None, OptionSpec("events", "value", "COLUMN")] = None
    events: Annotated[int | None, OptionSpec("events", "count", "N")] = None
    weight: Annotated[Column | None, OptionSpec("weights", "value", "EXPRESSION")] = None
    signal_weight: Annotated[Column | None, OptionSpec("weights", "value", "EXPRESSION")] = None
    background_weight: Annotated[Column | None, OptionSpec("weights", "value", "EXPRESSION")] = None
    scale: Annotated[Scales | None, OptionSpec("weights", "mapping", "FILE=FACTOR")] = None
    score: Annotated[Scores | None, OptionSpec("analysis", "list", "COLUMN")] = None
    spectator: Annotated[Columns | None, OptionSpec("analysis", "list", "EXPRESSION")] = None
    seed: Annotated[int, OptionSpec("run", "seed", "N")] = 0

    def __post_init__(self) -> None:
        roles = {role for _, role in self.list_files()}
        has_background_labels = bool(to_list(self.background_label))
        if roles not in ({"labelled"}, {"unlabelled"}, {"signal", "background"}):
            raise InputError(
                "give either files with a `label` column, or both `signal` and `background` files; "
                "on the command line, a file goes before any option that takes a list"
            )
        class_options = (self.signal_label, self.signal_weight, self.background_weight)
        if "unlabelled" in roles and any(option is not None for option in class_options):
            raise InputError("name the label column with `label`, or use `signal` and `background`")
        if to_list(self.classes) and (has_background_labels or "signal" in roles):
            other_name = "background_label" if has_background_labels else "signal"
            raise InputError(f"`classes` and `{other_name}` both select the classes; give one")
        if "signal" in roles and (self.label is not None or has_background_labels):
            raise InputError(
                "`signal` and `background` files take no `label` or `background_label`; "
                "list the label column in `exclude` instead"
            )
        if has_background_labels and self.signal_label is None:
            raise InputError("`background_label` requires `signal_label`")
        if self.events is not None and self.events < 1:
            raise InputError(f"`events={self.events}` must be positive")

    @property
    def selected_labels(self) -> list[object]:
        """The labels of the events to keep; empty if all are kept."""
        backgrounds = to_list(self.background_label)
        return [self.signal_label, *backgrounds] if backgrounds else to_list(self.classes)

    @property
    def is_filtered(self) -> bool:
        """Whether a cut, a selection of classes or sampling may leave out most rows."""
        return bool(self.events or self.cut or self.selected_labels)

    def list_files(self) -> list[tuple[str | Path, FileRole]]:
        """List the file specifications.

        Returns
        -------
        list of tuple
            Each path, pattern or directory as it was written, with its role.
        """
        files_by_role: dict[FileRole, Files] = {
            "unlabelled" if self.label is None else "labelled": self.files,
            "signal": self.signal,
            "background": self.background,
        }
        return [(file, role) for role, files in files_by_role.items() for file in to_list(files)]


_HELP_TEXTS = dict(re.findall(r"(?ms)^(\w+)\n    (.+?)\n(?! )", ReadOptions.__doc__ or ""))
READ_OPTION_SPECS: dict[str, OptionSpec] = {
    field.name: get_args(field.type)[1]._replace(help=_HELP_TEXTS.get(field.name, ""))
    for field in fields(ReadOptions)
}


def to_list(value: Any) -> list[Any]:
    """Normalize an option that takes one value or several.

    Parameters
    ----------
    value
        None, one value, or an iterable other than a string.

    Returns
    -------
    list
        The values; empty for None.
    """
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def expand_options[**P, Result](
    options_class: Callable[P, ReadOptions],
) -> Callable[[Callable[[ReadOptions], Result]], Callable[P, Result]]:
    """Make a function of `ReadOptions` take its fields as typed, documented parameters.

    Parameters
    ----------
    options_class
        `ReadOptions`. Type checkers take the parameters from this argument.

    Returns
    -------
    callable
        A decorator, which also replaces the entry ``options`` in the function's docstring.
    """

    def decorate(function: Callable[[ReadOptions], Result]) -> Callable[P, Result]:
        @wraps(function)
        def call_with_options(*args: P.args, **kwargs: P.kwargs) -> Result:
            return function(options_class(*args, **kwargs))

        parameters = [
            parameter.replace(annotation=get_args(parameter.annotation)[0])
            for parameter in inspect.signature(options_class).parameters.values()
        ]
        signature = inspect.signature(function).replace(parameters=parameters)
        call_with_options.__signature__ = signature  # type: ignore[attr-defined]
        entries = "".join(f"{name}\n    {spec.help}\n" for name, spec in READ_OPTION_SPECS.items())
        call_with_options.__doc__ = re.sub(
            r"(?m)^options\n.*\n", lambda _: entries, function.__doc__ or ""
        )
        return call_with_options

    return decorate
