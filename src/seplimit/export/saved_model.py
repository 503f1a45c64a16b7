"""Apply a saved model to new events, with ONNX Runtime."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, override

import numpy as np

from seplimit._typing import Floats
from seplimit.data.conversion import TableLike, convert_to_frame
from seplimit.data.spectators import SpectatorLike, attach_spectators
from seplimit.errors import InputError, format_name_list
from seplimit.export.model_file import is_model_file, read_model_file
from seplimit.export.signature import OUTPUT, EventArrays, Signature
from seplimit.utils.parallel import resolve_thread_count

__all__ = ["GraphRunner", "SavedModel", "is_model_file", "load_model"]

FATAL_LOG_LEVEL = 4  # ONNX Runtime would print each error besides raising it


class GraphRunner:
    """A graph in ONNX Runtime.

    Parameters
    ----------
    content
        The serialized model.
    signature
        Its inputs.
    thread_count
        The number of CPUs to use.

    Raises
    ------
    ImportError
        If onnxruntime is not installed.
    """

    def __init__(self, content: bytes, signature: Signature, thread_count: int) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count
        options.log_severity_level = FATAL_LOG_LEVEL
        options.enable_mem_pattern = False  # it would keep a plan for each shape of a batch
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._arguments = content, signature, thread_count
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        self.signature = signature

    def predict_logits(self, events: EventArrays) -> Floats:
        """Run the graph in batches.

        Parameters
        ----------
        events
            Any number of events.

        Returns
        -------
        array of shape (events,)
            Its output.
        """
        logits = np.empty(len(events.scalars))
        for rows, feed in self.signature.iterate_feeds(events):
            [logits[rows]] = self._session.run([OUTPUT], feed)
        return logits

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments  # a session cannot be sent to a worker process


class SavedModel:
    """A classifier that `load_model` has read.

    Parameters
    ----------
    runner, metadata
        The graph, and the parsed metadata of its file.

    Attributes
    ----------
    variables : list of str
        The names or expressions of its inputs, spectators included.
    spectators : list of str
        Those of `variables` from which its output is decorrelated.
    cut : str or None
        The selection of the events that it was trained on. Its methods do not apply it.
    columns : list of str or None
        The names that were given to the columns of text files without a header.
    reached, error : float
        The information in its output on held-out events, and the standard error, in bits.
    metadata : dict
        All entries of the file's metadata.
    """

    def __init__(self, runner: GraphRunner, metadata: Mapping[str, Any]) -> None:
        self._runner = runner
        self.metadata = dict(metadata)
        self.variables: list[str] = [*metadata["variables"]]
        self.spectators: list[str] = metadata["spectators"]
        self.cut: str | None = metadata["cut"]
        self.columns: list[str] | None = metadata["columns"]
        self.reached = float(metadata["reached"])
        self.error = float(metadata["error"])

    def decision_function(self, X: TableLike, *, spectator: SpectatorLike = None) -> Floats:
        """Predict the logarithm of p(x|signal) / p(x|background).

        Parameters
        ----------
        X : table of shape (events, variables)
            Events with the columns `variables`, matched by name if both have names, and else by
            position. An unseen category counts as missing.
        spectator
            The spectators' values, if they were passed to the fit as arrays and are not in `X`.

        Returns
        -------
        array of shape (events,)
            The log-odds of signal, for equal priors.

        Raises
        ------
        InputError
            If a column is absent, or has another type or shape than in the fit.
        """
        frame = convert_to_frame(X)
        if spectator is not None:
            frame = attach_spectators(frame, spectator, None)[0]
        return self._runner.predict_logits(self._runner.signature.read_frame(frame))

    def predict_proba(self, X: TableLike, *, spectator: SpectatorLike = None) -> Floats:
        """Predict the class probabilities for equal priors.

        Parameters
        ----------
        X, spectator
            As for `decision_function`.

        Returns
        -------
        array of shape (events, 2)
            The probabilities of background and of signal.
        """
        logits = self.decision_function(X, spectator=spectator)
        return 1 / (1 + np.exp(np.column_stack([logits, -logits])))  # the logits are bounded

    @override
    def __repr__(self) -> str:
        names = format_name_list([*map(repr, self.variables)])
        return f"SavedModel on {names}, which reached {self.reached:z.3f} ± {self.error:.3f} bit"


def load_model(path: str | Path, *, threads: int | None = None) -> SavedModel:
    """Load a model that `Limit.save_model` wrote. This needs the extra ``seplimit[onnx]``.

    Parameters
    ----------
    path
        The ONNX file.
    threads
        The number of CPUs to predict with; all that are allowed by default.

    Returns
    -------
    SavedModel
        The classifier, with `decision_function` and `predict_proba`.

    Raises
    ------
    InputError
        If the file is absent, damaged, foreign or of a newer format, or onnxruntime is missing.

    Examples
    --------
    >>> import tempfile
    >>> from seplimit import jsd_before
    >>> y = np.arange(2000) % 2
    >>> limit = jsd_before({"mass": np.random.default_rng(0).normal(2 * y)}, y)
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     summary = limit.save_model(f"{directory}/model.onnx")
    ...     model = load_model(summary.path)
    >>> model.predict_proba({"mass": [-1.0, 1.0, 3.0]})[:, 1].round(1).tolist()
    [0.0, 0.5, 1.0]
    """
    thread_count = resolve_thread_count(threads)
    content, metadata = read_model_file(Path(path))
    try:
        runner = GraphRunner(content, Signature.from_metadata(metadata), thread_count)
        return SavedModel(runner, metadata)
    except ImportError as error:
        raise InputError(
            f"applying a model needs onnxruntime ({error}); install the extra seplimit[onnx]"
        ) from None
    except Exception as error:  # ONNX Runtime's errors have no common base class
        reason = " ".join(str(error).split())
        raise InputError(f"the model {path} cannot be loaded: {reason}") from error
