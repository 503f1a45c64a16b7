"""The entry point. Invalid input ends in a one-line message and a non-zero exit status."""

import sys
from collections.abc import Sequence
from pathlib import Path

from seplimit.utils.process import configure_process, install_signal_handlers
from seplimit.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command.

    Parameters
    ----------
    arguments
        The command line. None means ``sys.argv``, and also configures the process and its signals.

    Returns
    -------
    int
        The exit status.
    """
    if arguments is None:
        install_signal_handlers()  # before any slow import
        configure_process()
    from seplimit.cli.parser import build_parser, translate_parameters
    from seplimit.errors import InputError
    from seplimit.reporting.escaping import escape_control_characters

    parser = build_parser()
    options = parser.parse_args(arguments)
    try:
        if options.version:
            print(f"seplimit {__version__}")
        elif options.command is None:
            parser.error("name a command")
        elif options.command == "init":
            from seplimit.cli.init import update_workflow, write_workflow

            print((update_workflow if options.update else write_workflow)(Path(options.directory)))
        elif options.command == "predict":
            from seplimit.cli.predict import run_predict_command

            run_predict_command(options)
        else:
            from seplimit.cli.commands import run_analysis_command

            run_analysis_command(options)
    except BrokenPipeError:  # the reader of the output has exited, as `head` does
        return 1
    except (InputError, OSError, MemoryError) as error:
        message = escape_control_characters(error)
        if isinstance(error, MemoryError):
            message = "out of memory" + "; take a sample with `events`" * ("events" in options)
        print(f"seplimit: error: {translate_parameters(message)}", file=sys.stderr)
        return 1
    return 0
