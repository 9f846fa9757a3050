"""Is the group column really a subject?"""

import shlex

import numpy as np
import pandas as pd

from rnf_core.data.dataset import Dataset
from rnf_core.data.roles import Role
from rnf_core.findings.checks import Check

_FEWEST_GROUPS = 5
_SHARED_MISS = 0.5  # of a miss, that the rest of its group repeats


def group_checks(dataset: Dataset, suggested: np.ndarray) -> list[Check]:
    """A warning where a group's labels differ, so are no copies, yet would foretell each other well."""
    name = next((column.name for column in dataset.columns if column.role is Role.GROUP), None)
    if name is None or dataset.groups is None:
        return []
    rows = pd.DataFrame(
        {"label": dataset.labels, "miss": dataset.labels - suggested, "group": dataset.groups}
    )
    rows = rows.dropna().loc[lambda rows: rows["group"].duplicated(keep=False)]
    by_group = rows.groupby("group")
    if by_group.ngroups < _FEWEST_GROUPS or (by_group["label"].nunique() > 1).mean() < 0.5:
        return []
    misses = rows["miss"].rank().to_numpy() - (len(rows) + 1) / 2
    totals, sizes = (
        pd.Series(misses).groupby(rows["group"].to_numpy()).transform(how) for how in ("sum", "size")
    )
    others = ((totals - misses) / (sizes - 1)).to_numpy()
    if misses @ others <= _SHARED_MISS * (misses @ misses):
        return []
    message = (
        f"The rows of each {name!r} look like repeated measures. As a group they cannot vouch for each "
        "other, so errors are missed. Unless they would share one mistake, give the column the role subject "
        f"instead of group (--role {shlex.quote(f'{name}=subject')})."
    )
    return [Check("Group", "warning", message)]
