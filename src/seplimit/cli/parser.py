"""The command-line options. The module imports nothing slow, so that ``--help`` is instant."""

import argparse
import re
from collections.abc import Callable
from typing import Any

from seplimit.cli.arguments import MappingAction, Parser, parse_count, parse_path, parse_seed
from seplimit.estimators.ensemble.effort import EFFORT_SETTINGS
from seplimit.io.options import READ_OPTION_SPECS
from seplimit.method_names import METHOD_NAMES

# For each command: its line in the list of commands, and the text of its own help.
COMMAND_DESCRIPTIONS = {
    "limit": (
        "how separable are these events?",
        "Estimate the Jensen-Shannon divergence (JSD) between signal and background, in bits, "
        "with its interval. No classifier on these variables can exceed it.",
    ),
    "scan": (
        "what does each variable add?",
        "Estimate the limit as variables are added in order, for each alone, or without each.",
    ),
    "select": (
        "which smallest set of variables keeps the information?",
        "Find a small set of variables whose limit equals that of all, within the error.",
    ),
    "audit": (
        "has a classifier's score got everything?",
        "Compare scores with the limit of the variables, give each a verdict and its rejections, "
        "and suggest the variables and regions in which the best one can gain.",
    ),
    "compare": (
        "which classic methods reach the limit?",
        "Train classic discriminants on the events, and compare each with the limit.",
    ),
    "diff": (
        "do two samples differ, and where?",
        "Test whether two samples have one distribution, and name the variables and regions that "
        "differ. Give just two files, or --signal and --background, or a --label.",
    ),
    "matrix": (
        "how separable is each pair of several classes?",
        "Estimate the limit of every pair of 2 to 20 classes. They come from the values of "
        "--label, from one flag for each class in --label, or else from the files: each argument "
        "is a class.",
    ),
    "predict": (
        "score files with a saved model",
        "Apply a model from --save-model to files, which need no label, in bounded memory. The "
        "output has the log-odds of each input entry, in order, in the column seplimit. It is NaN "
        "where the model's cut fails.",
    ),
    "init": (
        "write a ready workflow into a directory",
        "Write the Snakefile, its rules and scripts, and a config into a directory.",
    ),
}
SECTION_DESCRIPTIONS = {
    "analysis": None,
    "files": "CSV or TSV (also compressed), Parquet, Feather or Arrow, NumPy, HDF5 (FILE:KEY) or "
    "ROOT (FILE:TREE); also a directory, a quoted pattern or a URL.",
    "events": "Expressions mean what they do in TTree::Draw. Put them in single quotes.",
    "weights": "An event's weight is the product of all that apply, and of its tree's own weight.",
    "run": None,
    "output": "An existing file is replaced only if it is an earlier output of the same kind.",
}
# The reading options that only some commands have.
COMMANDS_BY_OPTION = {
    "score": ("audit", "matrix"),
    "spectator": ("limit", "scan", "select", "audit"),
}
SETTINGS_BY_KIND: dict[str, dict[str, Any]] = {
    "value": {},
    "list": {"nargs": "+", "default": []},
    "mapping": {"action": MappingAction},
    "count": {"type": parse_count},
    "seed": {"type": parse_seed, "default": 0},
}
# The settings of a reading option that differ in one command.
SETTINGS_BY_COMMAND: dict[tuple[str, str], dict[str, Any]] = {
    ("audit", "score"): {
        "required": True,
        "help": "Classifier outputs, as columns or expressions. None of them is a variable.",
    },
    ("diff", "files"): {
        "help": "Two files to compare, which stand for `signal` and `background` in the options "
        "for weights; or any number of files with a `label` column."
    },
    ("matrix", "files"): {"help": READ_OPTION_SPECS["files"].help},
    ("matrix", "label"): {"nargs": "+"},
    ("matrix", "score"): {
        "metavar": "CLASS=COLUMN",
        "help": "A classifier's output for each class, as a column or an expression. Each pair "
        "gets the JSD of the ratio of its two outputs, and a verdict. None of them is a variable.",
    },
    ("predict", "files"): {"nargs": "+", "help": "The files to score, in the output's order."},
    ("predict", "columns"): {
        "help": "Column names for text files without a header (default: those of the model's fit)."
    },
    ("predict", "variables"): {
        "help": "Names, patterns or expressions to read in place of the model's variables and "
        "spectators, in their order (default: those that the model stores)."
    },
    ("predict", "cut"): {
        "help": "Score the events that pass, or all for '' (default: the model's own cut)."
    },
}
PREDICT_READ_OPTIONS = ("files", "friend", "columns", "variables", "cut")
# The options that are passed on to the analysis function, under the same names.
ANALYSIS_OPTIONS = (
    "method", "k", "mode", "methods", "effort", "device", "threads", "seed", "signal_efficiency",
    "background_efficiency", "significance", "background_uncertainty",
)  # fmt: skip
OPTION_BY_PARAMETER = {
    **{name: f"--{name.replace('_', '-')}" for name in (*READ_OPTION_SPECS, *ANALYSIS_OPTIONS)},
    "files": "FILE",
    "groups": "--group",
    "save_model": "--save-model",
    "scores": "--score",
    "weights": "--weight",
}

type AddArgument = Callable[..., object]


def translate_parameters(message: str) -> str:
    """Replace the library's parameter names in a message by the command's options.

    Parameters
    ----------
    message
        Text in which a parameter is in backticks, optionally with ``=value``.

    Returns
    -------
    str
        The text with, for example, ``--signal-label b`` for ``signal_label='b'``. Other text in
        backticks is unchanged.
    """

    def format_option(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name not in OPTION_BY_PARAMETER:
            return match[0]
        if value in (None, "True"):
            return OPTION_BY_PARAMETER[name]
        unquoted_value = re.sub(r"""^(['"])([\w.+-]+)\1$""", r"\2", value)
        return f"{OPTION_BY_PARAMETER[name]} {unquoted_value}"

    return re.sub(r"`(\w+)(?:=([^`]*))?`", format_option, message)


def build_parser() -> argparse.ArgumentParser:
    """Build the parser of all subcommands.

    Returns
    -------
    ArgumentParser
        A parser that reports an error in one line, and rejects a repeated single-valued option.
    """
    summary = "The Jensen-Shannon divergence of your variables bounds every classifier."
    parser = Parser(prog="seplimit", description=summary)
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, (summary, description) in COMMAND_DESCRIPTIONS.items():
        command = commands.add_parser(name, help=summary, description=description)
        if name == "init":
            _add_init_options(command.add_argument)
        elif name == "predict":
            _add_predict_options(command.add_argument)
        else:
            sections = {
                title: command.add_argument_group(title, text).add_argument
                for title, text in SECTION_DESCRIPTIONS.items()
            }
            for option, spec in READ_OPTION_SPECS.items():
                if name in COMMANDS_BY_OPTION.get(option, [name]):
                    _add_read_option(sections[spec.section], option, name)
            _add_analysis_options(sections["analysis"], name)
            _add_run_options(sections["run"])
            _add_output_options(sections["output"], name)
    return parser


def _add_read_option(add: AddArgument, name: str, command: str) -> None:
    spec = READ_OPTION_SPECS[name]
    settings = {"metavar": spec.metavar, "help": spec.help, **SETTINGS_BY_KIND[spec.kind]}
    if name == "files":
        settings |= {"nargs": "*", "help": "Files of both classes, with a `label` column."}
    settings |= SETTINGS_BY_COMMAND.get((command, name), {})
    settings["help"] = translate_parameters(settings["help"])
    add(name if name == "files" else OPTION_BY_PARAMETER[name], **settings)


def _add_analysis_options(add: AddArgument, command: str) -> None:
    match command:
        case "limit":
            text = (
                "auto (default) is a stack of classifiers; ksg is the paper's neighbour estimator."
            )
            add("--method", choices=("auto", "ksg"), default="auto", help=text)
            add("--k", type=int, default=1, help="The neighbour that ksg measures to (default: 1).")
        case "scan":
            text = "Add the variables in their order (default), take each alone, or leave each out."
            add("--mode", choices=("order", "alone", "without"), default="order", help=text)
        case "compare":
            text = f"Any of {' '.join(METHOD_NAMES)} (default: all)."
            add("--methods", nargs="+", metavar="NAME", help=text)
        case "audit":
            defaults = {"signal": "0.5 0.1", "background": "0.01 0.001, where events allow"}
            for name, default in defaults.items():
                text = (
                    f"Working points, as the fractions of the {name} that pass (default, if "
                    f"neither kind is given: {default})."
                )
                add(f"--{name}-efficiency", nargs="+", type=float, metavar="E", help=text)
            text = "Report the Asimov Z at the best cut, with the sums of weights as the yields."
            add("--significance", action="store_true", help=text)
            text = "The relative uncertainty of the background's yield in --significance, as 0.1."
            add("--background-uncertainty", type=float, metavar="FRACTION", help=text)


def _add_run_options(add: AddArgument) -> None:
    text = "Time against accuracy: low is quick, and high trains larger networks (default: normal)."
    add("--effort", choices=tuple(EFFORT_SETTINGS), help=text)
    text = "Where the limit's networks are trained (default: cpu). gpu needs seplimit[gpu]."
    add("--device", choices=("cpu", "gpu"), help=text)
    add("--threads", type=parse_count, metavar="N", help="The number of cores (default: all).")
    add("--verbose", action="store_true", help="Log the chosen learners and the time of each.")


def _add_output_options(add: AddArgument, command: str) -> None:
    add("--json", action="store_true", help="Print the result as JSON, with raw values.")
    texts = {
        "--plot": "Draw the result: .png, .pdf or .svg.",
        "--report": "Write the result as one self-contained .html page.",
    }
    if command == "audit":
        texts["--save-scores"] = (
            "Write the held-out score of seplimit's classifier. A .csv, .csv.gz or .parquet file "
            "has each event's file, entry and label too. A .root file has the friend tree scores, "
            "with one entry for each input entry, and NaN for those that were left out."
        )
    if command in ("limit", "audit"):
        texts["--save-model"] = (
            "Write seplimit's classifier as an .onnx file, with the variables' expressions and the "
            "cut, for seplimit predict or ONNX Runtime. Print what it reaches on held-out events."
        )
    for option, text in texts.items():
        add(option, type=parse_path, metavar="FILE", help=text)


def _add_predict_options(add: AddArgument) -> None:
    add("model", type=parse_path, metavar="MODEL", help="The .onnx file that --save-model wrote.")
    text = (
        "The file of scores: .parquet, .csv, .csv.gz, or .root with the friend tree scores. An "
        "existing file is replaced only if it is an earlier output of this command."
    )
    add("--output", type=parse_path, metavar="FILE", required=True, help=text)
    for name in PREDICT_READ_OPTIONS:
        _add_read_option(add, name, "predict")
    add("--threads", type=parse_count, metavar="N", help="The number of cores (default: all).")
    add("--json", action="store_true", help="Print the numbers of entries as JSON.")


def _add_init_options(add: AddArgument) -> None:
    add("directory", metavar="DIR", help="The directory, which is created if it does not exist.")
    text = "Refresh the rules and scripts; the config, results, downloads and your edits are kept."
    add("--update", action="store_true", help=text)
