"""Made-up hotel reviews with a grade in words, some of which were given from the wrong end of the scale."""

from pathlib import Path

import numpy as np
import pandas as pd

from rnf_core.features.inputs import Inputs
from rnf_core.features.texts.presets import CLASSICAL
from rnf_core.schema.survey import Plan

GRADES = ("Terrible", "Poor", "Average", "Good", "Excellent")
_REVIEWS, _REVERSED = 500, 20
# For each topic, what a guest says of it, from the worst stay to the best.
_REMARKS = {
    "The room was": "filthy and damp|cramped and dusty|plain|clean and bright|spotless and beautiful",
    "The staff were": "rude to us|slow to help|polite enough|friendly and quick|wonderful throughout",
    "Breakfast was": "inedible|cold and thin|the usual buffet|fresh and tasty|the best we have had",
    "The bed was": "broken and stained|hard and lumpy|all right|comfortable|like sleeping on a cloud",
    "At night it was": "unbearably loud|rather noisy|fairly quiet|peaceful|perfectly silent",
    "For the price it was": "a swindle|overpriced|about fair|good value|an amazing bargain",
}
_ENDINGS = "Never again.|We would not return.|It did the job.|We would come back.|We cannot wait to return!"


def hotel_reviews(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Each remark is near its review's grade, as a guest's are."""

    def near(choices: str, grade: int) -> str:
        return choices.split("|")[int(np.clip(round(grade + rng.normal(0, 0.5)), 0, len(GRADES) - 1))]

    def review(grade: int) -> str:
        topics = rng.choice(list(_REMARKS), rng.integers(2, 5), replace=False)
        return " ".join(
            [*(f"{topic} {near(_REMARKS[topic], grade)}." for topic in topics), near(_ENDINGS, grade)]
        )

    grades = rng.choice(len(GRADES), count, p=[0.12, 0.16, 0.2, 0.28, 0.24])
    return pd.DataFrame({"review": list(map(review, grades)), "rating": np.array(GRADES)[grades]})


def reviews(folder: Path, rng: np.random.Generator) -> tuple[Inputs, np.ndarray]:
    table = hotel_reviews(_REVIEWS, rng)
    planted = rng.choice(np.flatnonzero(table["rating"] != "Average"), _REVERSED, replace=False)
    table.loc[planted, "rating"] = table["rating"][planted].map(dict(zip(GRADES, GRADES[::-1], strict=True)))
    table.to_csv(folder / "hotel-reviews.csv", index=False)
    return Inputs(str(folder / "hotel-reviews.csv"), Plan("rating", text_model=CLASSICAL)), planted
