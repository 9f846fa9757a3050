"""What the gate found in a batch, whether that passes, and the sentences that say so."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rnf_core.base.wording import counted
from rnf_core.explain.ranking import Ranking

if TYPE_CHECKING:
    from rnf_core.batch.whole import WholeFault


@dataclass(frozen=True)
class Verdict:
    ranking: Ranking
    fault: "WholeFault | None"
    unlike: np.ndarray  # for each row of the batch
    obstacle: str  # why the batch cannot be judged, if it cannot
    wrong: int  # the flagged labels that are more than chance
    unusable_allowed: int
    reach: str  # how large a single mistake must be to count

    @property
    def unusable(self) -> int:
        return len(self.ranking.rows) - self.ranking.scored

    @property
    def errors(self) -> int:
        return self.wrong + max(0, self.unusable - self.unusable_allowed)

    def passes(self, max_errors: int) -> bool:
        return not self.obstacle and self.fault is None and self.errors <= max_errors

    def findings(self, max_errors: int) -> list[str]:
        sentences = [f"It cannot be judged: {self.obstacle}"] if self.obstacle else []
        if self.fault is not None:
            sentences.append(f"It is off as a whole. {self.fault.message}")
        if not sentences:
            sentences = self._flagged()
            if unlike := int(self.unlike.sum()):
                sentences.append(f"{counted(unlike, 'row is', 'rows are')} unlike the reference.")
        if self.unusable:
            sentences.append(
                f"{counted(self.unusable, 'row has', 'rows have')} no label that can be checked, where the "
                f"reference's own share allows {self.unusable_allowed or 'none'}."
            )
        if max_errors:
            sentences.append(f"{counted(max_errors, 'error is', 'errors are')} allowed.")
        return [*sentences, self.reach] if self.passes(max_errors) else sentences

    def _flagged(self) -> list[str]:
        sentences = [f"{counted(self.wrong, 'likely error')} in {counted(self.ranking.scored, 'row')}."]
        if weak := self.ranking.count - self.wrong:
            odd = counted(weak, "other label is", "other labels are")
            sentences.append(f"{odd} suspect, but no more than right ones are by chance among so many.")
        return sentences
