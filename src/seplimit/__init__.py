"""Estimate how separable signal and background are, and how close a classifier comes."""

from typing import TYPE_CHECKING

from seplimit.version import __version__

if TYPE_CHECKING:
    from seplimit.analysis.audit.result import Audit
    from seplimit.analysis.audit.run import audit
    from seplimit.analysis.comparison import Comparison, compare
    from seplimit.analysis.difference.result import SampleDifference
    from seplimit.analysis.difference.run import compare_samples
    from seplimit.analysis.limit.result import Limit
    from seplimit.analysis.limit.run import jsd_before
    from seplimit.analysis.matrix.result import JSDMatrix
    from seplimit.analysis.matrix.run import compute_jsd_matrix
    from seplimit.analysis.scan import Scan, scan
    from seplimit.analysis.score_jsd import Divergence, jsd_after
    from seplimit.analysis.selection import Selection, select
    from seplimit.analysis.selector import JSDSelector
    from seplimit.errors import InputError
    from seplimit.export.saved_model import SavedModel, load_model
    from seplimit.io.reader import Events, read_events
    from seplimit.stats.bounds import max_accuracy, max_auc
    from seplimit.stats.jsd import jsd_from_roc
else:  # a type checker would accept any misspelled name if it saw __getattr__

    def __getattr__(name: str) -> object:
        """Import on first use, so that the command and each job load only what they need."""
        match name:
            case "Audit":
                import seplimit.analysis.audit.result as module
            case "audit":
                import seplimit.analysis.audit.run as module
            case "Comparison" | "compare":
                import seplimit.analysis.comparison as module
            case "SampleDifference":
                import seplimit.analysis.difference.result as module
            case "compare_samples":
                import seplimit.analysis.difference.run as module
            case "JSDMatrix":
                import seplimit.analysis.matrix.result as module
            case "compute_jsd_matrix":
                import seplimit.analysis.matrix.run as module
            case "SavedModel" | "load_model":
                import seplimit.export.saved_model as module
            case "Limit":
                import seplimit.analysis.limit.result as module
            case "jsd_before":
                import seplimit.analysis.limit.run as module
            case "Scan" | "scan":
                import seplimit.analysis.scan as module
            case "Divergence" | "jsd_after":
                import seplimit.analysis.score_jsd as module
            case "Selection" | "select":
                import seplimit.analysis.selection as module
            case "JSDSelector":
                import seplimit.analysis.selector as module
            case "InputError":
                import seplimit.errors as module
            case "Events" | "read_events":
                import seplimit.io.reader as module
            case "max_accuracy" | "max_auc":
                import seplimit.stats.bounds as module
            case "jsd_from_roc":
                import seplimit.stats.jsd as module
            case _:
                raise AttributeError(f"module 'seplimit' has no attribute {name!r}")
        return vars(module)[name]


__all__ = [
    "Audit", "Comparison", "Divergence", "Events", "InputError", "JSDMatrix", "JSDSelector",
    "Limit", "SampleDifference", "SavedModel", "Scan", "Selection", "__version__", "audit",
    "compare", "compare_samples", "compute_jsd_matrix", "jsd_after", "jsd_before", "jsd_from_roc",
    "load_model", "max_accuracy", "max_auc", "read_events", "scan", "select",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__
