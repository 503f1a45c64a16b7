"""The paper's figures, and those of each study. `FIGURES` maps an output's kind to its function."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seplimit.paper.lecture_figures import LECTURE_FIGURES
from seplimit.paper.published_values import PAPER, PUBLISHED_EVENT_COUNT, get_published_values
from seplimit.paper.study_results import StudyResults, format_limit_row
from seplimit.reporting.escaping import escape_matplotlib
from seplimit.reporting.formatting import format_bits
from seplimit.reporting.plotting import (
    AFTER_COLOR,
    BEFORE_COLOR,
    EXACT_COLOR,
    LIMIT_COLOR,
    REFERENCE_COLOR,
    SCORE_COLORS,
    compute_drawn_tops,
    draw_methods,
    format_labels,
    get_score_style,
)

CURVE_COLORS = {"jsd_before": BEFORE_COLOR, "jsd_after": AFTER_COLOR}
CURVE_LINES = {"jsd_before": "--", "jsd_after": "-"}
CURVE_LABELS = {
    "jsd_before": r"JSD$_\mathrm{before}$ (the paper's KSG)",
    "jsd_after": r"JSD$_\mathrm{after}$ (the paper's networks)",
}
ROC_STYLES = {  # label, line style and color
    "susy_low": ("low-level", "--", LIMIT_COLOR),
    "susy_high": ("high-level", "-.", EXACT_COLOR),
    "susy_all": ("all", "-", AFTER_COLOR),
}
MAX_TICK_CHARACTERS = 45  # in total; longer labels are rotated
MAX_TICK_FONT_POINTS = 200  # in total
LAST_STEP_OFFSET = 1.04  # keeps additional markers clear of those of the last step
TRAINING_FRACTION = 0.07  # in the paper's procedure: 70% of one of ten subsets


def _draw_steps(figure: Figure, study: StudyResults) -> None:
    axes = _draw_curves(figure, study)
    labels = format_labels(study.labels)
    is_rotated = sum(map(len, labels)) > MAX_TICK_CHARACTERS
    rotation: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_rotated else {}
    font_size = min(9, MAX_TICK_FONT_POINTS / len(labels))
    axes.set_xticks(range(1, len(labels) + 1), labels, fontsize=font_size, **rotation)
    axes.set_xlabel("variables, added one at a time" if study.prefixes else "")
    figure.set_figheight(5.2 if is_rotated else 4.4)


def _draw_separation(figure: Figure, study: StudyResults) -> None:
    axes = _draw_curves(figure, study)
    stride = max(1, len(study.labels) // 5)
    steps = range(stride, len(study.labels) + 1, stride)
    axes.set_xticks(steps, [escape_matplotlib(study.labels[step - 1]) for step in steps])
    axes.set_xlabel("μ: each variable has mean +μ in signal and −μ in background, and σ = 1")


def _draw_variants(figure: Figure, study: StudyResults) -> None:
    axes = _add_axes(figure, f"{study.origin}; {study.size_text}")
    after = study.summarize_subsets("jsd_after")
    labels = [*map(escape_matplotlib, study.labels)]
    style: Any = {"color": AFTER_COLOR, "alpha": 0.75, "label": CURVE_LABELS["jsd_after"]}
    axes.bar(labels, after["mean"].clip(0, 1), 0.55, yerr=after["rms"], **style)
    before, rms = study.summarize_subsets("jsd_before").iloc[-1]
    axes.axhline(before, color=BEFORE_COLOR, ls="--", label=CURVE_LABELS["jsd_before"])
    axes.axhspan(before - rms, before + rms, color=BEFORE_COLOR, alpha=0.15, lw=0)
    if not np.isnan(study.exact_jsds[-1]):
        axes.axhline(study.exact_jsds[-1], color=EXACT_COLOR, ls=":", label="exact")
    axes.set(xlabel="network", ylabel="JSD (bit)")
    figure.legend(loc="outside lower center", ncols=2)


def _draw_study(figure: Figure, study: StudyResults) -> None:
    """Draw the curves of several steps, or a bar for each estimate of a single step."""
    if len(study.labels) > 1:
        _draw_steps(figure, study)
        return
    records = []
    for limit in study.limits.to_dict("records"):
        name = f"the limit ({limit['events']:,} events)"
        numbers = map(limit.get, ("limit", "low", "high", "converged"))
        records.append((name, *numbers, format_limit_row(limit), LIMIT_COLOR))

    def add_bar(name: str, color: str, value: float, error: float) -> None:
        text = format_bits(value, error if error > 0 else None)
        records.append((name, value, value - error, value + error, True, text, color))

    for score in study.audited_scores.itertuples():
        add_bar(score.classifier, SCORE_COLORS[0], score.jsd, score.jsd_error)
    for column, name in (("jsd_before", "the paper's KSG"), ("jsd_after", "the paper's networks")):
        add_bar(name, CURVE_COLORS[column], *study.summarize_subsets(column).iloc[0])
    add_bar("exact", EXACT_COLOR, study.exact_jsds[0], np.nan)
    columns = ["name", "value", "low", "high", "converged", "text", "color"]
    bars = pd.DataFrame(records, columns=columns).dropna(subset="value")

    axes = _add_axes(figure, study.size_text)
    figure.suptitle(escape_matplotlib(f"{study.name}: {study.origin}"), fontsize=10)
    positions = np.arange(len(bars))
    highs = compute_drawn_tops(bars["value"], bars["high"], bars["converged"])
    is_lower_bound = bars["converged"].eq(False).to_numpy()
    axes.barh(positions, bars["value"].clip(0, 1), 0.65, color=bars["color"], alpha=0.55)
    axes.hlines(positions, bars["low"].clip(0, 1), highs, "black")
    axes.plot(highs[is_lower_bound], positions[is_lower_bound], "k", marker=9, ms=7, ls="")
    axes.set_yticks(positions, format_labels(bars["name"]))
    axes.secondary_yaxis("right").set_yticks(positions, bars["text"])
    axes.set(xlabel="JSD (bit)", xlim=(0, None))
    axes.invert_yaxis()
    figure.set_size_inches(7.5, 1.5 + 0.4 * len(bars))


def _draw_rocs(figure: Figure, *studies: StudyResults) -> None:
    axes = _add_axes(figure, f"{studies[0].origin}; {studies[0].size_text}")
    for study in studies:
        name, line_style, color = ROC_STYLES[study.name]
        rows = study.get_rows("networks").query("step == step.max()")
        published = {row.quantity: row.value for row in get_published_values(study.name, PAPER)}
        label = f"{name}: AUC {rows['auc'].mean():.3f} (paper, quoted: {published['auc']})"
        curves = np.array([*rows["rejection"]])
        efficiencies = np.linspace(0, 1, curves.shape[1])
        mean, rms = curves.mean(axis=0), curves.std(axis=0)
        axes.plot(efficiencies, mean, line_style, color=color, label=label)
        axes.fill_between(efficiencies, mean - rms, mean + rms, color=color, alpha=0.12, lw=0)
    axes.set(xlabel="signal efficiency", ylabel="background rejection", xlim=(0, 1), ylim=(0, 1.01))
    axes.legend(loc="lower left")


def _draw_discriminants(figure: Figure, study: StudyResults) -> None:
    axes = _add_axes(figure, f"{study.name}: {study.origin}")
    if not np.isnan(exact_jsd := study.exact_jsds[-1]):
        axes.axvline(exact_jsd, ls=":", color=EXACT_COLOR, label=f"exact: {exact_jsd:.3f} bit")
    limit = study.limits.iloc[-1]
    draw_methods(axes, study.get_rows("discriminants"), {"value": limit["limit"], **limit})


def _draw_growth(figure: Figure, *studies: StudyResults) -> None:
    """Draw each estimate against the number of its training events."""
    figure.set_size_inches(max(6.4, 4.8 * len(studies)), 5.2)
    panels = figure.subplots(1, len(studies), squeeze=False)[0]
    handles_by_label: dict[str, Artist] = {}
    for axes, study in zip(panels, studies, strict=True):
        for column in CURVE_LABELS:
            repeats = study.growth_measurements.groupby("events")[column]
            _draw_band(axes, column, repeats.mean(), repeats.std().fillna(0))
        _draw_limits(axes, study.growth_limits, "events")
        published_position = PUBLISHED_EVENT_COUNT * TRAINING_FRACTION
        _draw_published_values(axes, study, published_position, " (5,000,000 events)")
        axes.set_title(escape_matplotlib(f"{study.name}: {study.origin}"))
        axes.set(xscale="log", xlabel="events that one estimate learns from", ylabel="JSD (bit)")
        axes.grid(axis="y", alpha=0.25)
        conversions = (lambda n: n / TRAINING_FRACTION, lambda n: n * TRAINING_FRACTION)
        top_axis = axes.secondary_xaxis("top", conversions)
        top_axis.set_xlabel("a sample whose ten subsets each train on so many", fontsize=9)
        handles, labels = axes.get_legend_handles_labels()
        handles_by_label |= zip(labels, handles, strict=True)
    layout: Any = {"loc": "outside lower center", "ncols": 3 if len(studies) > 1 else 2}
    figure.legend(handles_by_label.values(), handles_by_label, **layout)


def _draw_curves(figure: Figure, study: StudyResults) -> Axes:
    """Draw every estimate against the step, and return the axes."""
    axes = _add_axes(figure, f"{study.origin}; {study.size_text}")
    for column in CURVE_LABELS:
        summary = study.summarize_subsets(column)
        _draw_band(axes, column, summary["mean"], summary["rms"])
    if np.isfinite(study.exact_jsds).any():
        steps = range(1, len(study.labels) + 1)
        axes.plot(steps, study.exact_jsds, ":", marker="x", color=EXACT_COLOR, label="exact")
    sizes = " or ".join(f"{count:,}" for count in dict.fromkeys(study.limits.get("events", ())))
    _draw_limits(axes, study.limits, "step", f" ({sizes} events)")
    position = len(study.labels) * LAST_STEP_OFFSET
    _draw_published_values(axes, study, position)
    names = format_labels(study.audited_scores.get("classifier", []))
    for index, score in enumerate(study.audited_scores.itertuples()):
        style: Any = get_score_style(index) | {"ls": "", "label": f"score {names[index]}"}
        axes.errorbar(position, max(0, score.jsd), score.jsd_error, **style)
    axes.set(ylabel="JSD (bit)", ylim=(max(0, axes.get_ylim()[0]), None))
    axes.grid(axis="y", alpha=0.25)
    axes.legend()
    return axes


def _draw_band(axes: Axes, column: str, mean: pd.Series, rms: pd.Series) -> None:
    """Draw a mean and its RMS against their index, unless the mean is undefined throughout."""
    if mean.notna().any():
        color, label = CURVE_COLORS[column], CURVE_LABELS[column]
        axes.plot(mean.clip(0, 1), CURVE_LINES[column], marker=".", color=color, label=label)
        low, high = (mean - rms).clip(0, 1), (mean + rms).clip(0, 1)
        axes.fill_between(mean.index, low, high, color=color, alpha=0.15, lw=0)


def _draw_limits(axes: Axes, limits: pd.DataFrame, x_column: str, suffix: str = "") -> None:
    if limits.empty:
        return
    tops = compute_drawn_tops(limits["limit"], limits["high"], limits["converged"])
    for converged, rows in limits.assign(top=tops).groupby("converged"):
        low, value, high = (rows[column].clip(0, 1) for column in ("low", "limit", "top"))
        errors = [(value - low).clip(0), (high - value).clip(0)]
        style: Any = {"fmt": "o"} if converged else {"fmt": "^", "mfc": "white"}
        label = f"the limit{'' if converged else ', not converged'}{suffix}"
        axes.errorbar(rows[x_column], value, errors, color=LIMIT_COLOR, label=label, **style)
        if not converged and (is_open := rows["high"] >= 1).any():
            style = {"marker": 10, "ls": "", "color": LIMIT_COLOR, "label": "no upper bound"}
            axes.plot(rows[x_column][is_open], high[is_open], **style)


def _draw_published_values(axes: Axes, study: StudyResults, x: float, suffix: str = "") -> None:
    for published in get_published_values(study.name, PAPER) if study.is_paper_study else ():
        if color := CURVE_COLORS.get(published.quantity):
            label = f"paper's {published.quantity.removeprefix('jsd_')}, quoted{suffix}"
            axes.plot(x, published.value, "*", ms=9, mfc=REFERENCE_COLOR, mec=color, label=label)


def _add_axes(figure: Figure, *title_lines: str) -> Axes:
    return figure.add_subplot(title="\n".join(map(escape_matplotlib, title_lines)))


FIGURES: dict[str, Callable[..., None]] = {
    "steps": _draw_steps,
    "separation": _draw_separation,
    "variants": _draw_variants,
    "study": _draw_study,
    "rocs": _draw_rocs,
    "discriminants": _draw_discriminants,
    "growth": _draw_growth,
    **LECTURE_FIGURES,
}
