"""CMC, ROC and DET curves."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scan3d.core.arrays import Array
from scan3d.evaluation.metrics import Trial, cumulative_match, error_curve

RANKS = 20
CMC_FLOOR = 90  # %; the axis reaches down at least so far, or tiny differences would look large
DET_TICKS = np.array([0.0001, 0.001, 0.01, 0.05, 0.2, 0.5])
OFF_THE_AXIS = 1e-6  # stands for a rate of 0, which logarithmic and normal axes do not have
INCHES = (12.4, 3.7)


def curves_png(groups: Mapping[str, Sequence[Trial]]) -> bytes:
    """A line for each group of trials."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=INCHES, layout="constrained")
    cmc, roc, det = figure.subplots(1, 3)
    mated = [trial for group in groups.values() for trial in group if trial.enrolled]
    people = 1 + max((len(trial.impostors) for trial in mated), default=0)
    for name, group in groups.items():
        found = cumulative_match(group, min(RANKS, people))
        if not len(found):
            continue
        # Matplotlib hides a label that starts with "_", and reads "$" as mathematics.
        label = " " + name.replace("$", r"\$")
        cmc.plot(np.arange(len(found)) + 1, 100 * found, ".-", label=label)
        false_accepts, false_rejects = error_curve(group)
        roc.step(false_accepts.clip(OFF_THE_AXIS), 100 * (1 - false_rejects), where="pre")
        det.step(_deviate(false_accepts), _deviate(false_rejects), where="pre")
    _label(cmc, roc, det)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return png.getvalue()


def _label(cmc: Any, roc: Any, det: Any) -> None:
    cmc.set(title="CMC", xlabel="rank", ylabel="identified, %")
    cmc.set_ylim(min(cmc.get_ylim()[0], CMC_FLOOR), 100.5)
    cmc.locator_params("x", integer=True)
    if cmc.lines:
        cmc.legend(fontsize="small")

    roc.set(title="ROC", xlabel="false accept rate", ylabel="verified, %")
    roc.set(xscale="log", xlim=(DET_TICKS[0], 1))

    det.set(title="DET", xlabel="false accepts, %", ylabel="false rejects, %")
    ticks = _deviate(DET_TICKS)
    for axis in det.xaxis, det.yaxis:
        axis.set_ticks(ticks, [f"{100 * rate:g}" for rate in DET_TICKS])
    det.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]])

    for axes in cmc, roc, det:
        axes.grid(alpha=0.3)


def _deviate(rates: Array) -> Array:
    """The normal deviate, on which two normal distributions of scores give a straight line."""
    from scipy.special import ndtri

    return ndtri(rates.clip(OFF_THE_AXIS, 1 - OFF_THE_AXIS))
