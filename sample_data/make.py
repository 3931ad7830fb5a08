"""Write the sample files again: python sample_data/make.py"""

from pathlib import Path

import numpy as np
import pandas as pd

from gmmenum.montecarlo.generate import generate_table

HERE = Path(__file__).parent


def visits(n=400):
    """Long format: up to six visits at each person's own ages. A quarter of people decline fast."""
    rng = np.random.default_rng(1)
    school = rng.choice(["primary", "secondary"], n)
    declining = rng.random(n) < np.where(school == "primary", 0.35, 0.15)
    level = 50 + 3 * (school == "secondary") - 4 * declining + rng.normal(0, 4, n)
    slope = -0.2 - 1.2 * declining + rng.normal(0, 0.2, n)
    years = rng.uniform(0, 5, (n, 1)) + np.cumsum(rng.uniform(1, 3, (n, 6)), axis=1) - 1
    scores = level[:, None] + slope[:, None] * years + rng.normal(0, 2, (n, 6))
    person, visit = np.nonzero(np.arange(6) < rng.integers(2, 7, (n, 1)))
    columns = {"years": years[person, visit].round(2), "score": scores[person, visit].round(1)}
    return pd.DataFrame({"id": [f"P-{each + 1:03}" for each in person], **columns, "school": school[person]})


def symptoms(n=800):
    """One class, whose scores are linear and normal on a log scale."""
    rng = np.random.default_rng(1)
    level, slope = rng.normal(2.5, 0.45, (n, 1)), rng.normal(-0.08, 0.08, (n, 1))
    scores = np.exp(level + slope * np.arange(5) + rng.normal(0, 0.25, (n, 5)))
    return pd.DataFrame(scores.round(1), columns=[f"y{wave}" for wave in range(1, 6)])


if __name__ == "__main__":
    generate_table(HERE / "two_classes.toml", 1, {}, 1).round(2).to_csv(HERE / "two_classes.csv", index=False)
    symptoms().to_csv(HERE / "symptoms.csv", index=False)
    visits().to_csv(HERE / "visits.csv", index=False)
