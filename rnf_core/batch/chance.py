"""What a clean batch shows by chance. Each row is a chance of a false alarm, so it depends on the size."""

import numpy as np
from scipy.special import logit
from scipy.stats import betabinom

from rnf_core.detect.contract import LIKELY

FALSE_ALARMS = 0.002  # the share of right labels that the gate flags
# One clean batch in 20 may fail. These are the parts of that for odd labels and for unusable ones.
_ODD_RISK, _UNUSABLE_RISK = 0.025, 0.01
# Right labels thin out by e for each this many log odds. A model that was right in its tails would give 1.
_TAIL = 2.5
_NONE_SEEN = 0.1  # in rows: a reference with no false alarm does not rule them out


def odds_to_count(errors: np.ndarray | int, rows: int, reference_rows: int) -> np.ndarray:
    """The log odds that this many of a batch's labels must all reach, to be more than chance."""
    false_alarms = max(FALSE_ALARMS, 1 / reference_rows)  # a reference shows nothing rarer than one row
    return logit(LIKELY) + _TAIL * np.log(np.maximum(1, false_alarms * rows / (_ODD_RISK * errors)))


def beyond_chance(log_odds: np.ndarray, reference_rows: int) -> int:
    """How many of these labels count as errors, by the step-up rule of Benjamini and Hochberg."""
    places = np.arange(1, len(log_odds) + 1)
    reached = np.sort(log_odds)[::-1] >= odds_to_count(places, len(log_odds), reference_rows)
    return int(places[reached].max(initial=0))


def flags_allowed(rows: int, false_alarms: float, reference_rows: int) -> int:
    """How many of a batch's right labels may be flagged, if so many of the reference's were."""
    return int(betabinom.ppf(1 - _ODD_RISK, rows, false_alarms + _NONE_SEEN, reference_rows))


def unusable_allowed(rows: int, reference_unusable: int, reference_usable: int) -> int:
    """How many of a batch's rows may lack a usable label, if it lacks them as often as the reference does."""
    if not reference_unusable:
        return 0
    return int(betabinom.ppf(1 - _UNUSABLE_RISK, rows, reference_unusable, reference_usable))
