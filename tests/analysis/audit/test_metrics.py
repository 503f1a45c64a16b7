"""The choice of working points."""

import numpy as np

from seplimit.analysis.audit.metrics import select_working_points
from seplimit.stats.working_points import ScoreRanking, WorkingPoint

Y = np.arange(400) < 200
TIGHT_POINT = WorkingPoint("signal", 0.1)


def make_ranking(leading_background_count):
    """Rank so many background events first, then the signal, and then the other background."""
    scores = -np.arange(400.0)
    scores[400 - leading_background_count :] = 1
    return ScoreRanking(scores, Y, np.full(400, 1 / 400), None)


def test_point_that_one_background_event_passes_is_left_out():
    loose_point = WorkingPoint("background", 0.2)
    points, [note] = select_working_points([TIGHT_POINT, loose_point], make_ranking(1))
    assert points == [loose_point]
    assert note.startswith("The signal efficiency 0.1 is left out: 1.0 effective")
    assert select_working_points([], make_ranking(1)) == ([WorkingPoint("background", 0.1)], [])


def test_point_stays_if_another_score_passes_enough_events():
    assert select_working_points([TIGHT_POINT], make_ranking(1), make_ranking(5))[0] == [
        TIGHT_POINT
    ]
