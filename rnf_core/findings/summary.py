"""A ranking in a few sentences, for the command line and a notebook."""

from rnf_core.base.wording import counted, percent
from rnf_core.findings.ranking import Ranking


def headline(ranking: Ranking) -> list[str]:
    lines = [f"Scored {ranking.scored:,} of {counted(len(ranking.rows), 'row')} with {ranking.method}."]
    if ranking.error_interval is not None:
        low, high = ranking.error_interval
        wrong = counted(round(ranking.estimated_errors or 0), "label is", "labels are")
        lines.append(
            f"About {wrong} wrong ({low:,.0f} to {high:,.0f}); "
            f"{counted(ranking.suspects, 'is', 'are')} flagged."
        )
    lines.append(
        f"γ = {percent(ranking.gamma)}: drop {counted(ranking.count, 'row')} for training. "
        "That is not a count of wrong labels."
    )
    return lines
