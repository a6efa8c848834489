"""A made-up table of loans, for trying out rates, segments and monitoring. No row describes a real person."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

LOANS_IN_MONTH = 2500
FIRST_MONTH_OF_SHIFT = 10


def synthetic_loans() -> "pd.DataFrame":
    """Draw 30,000 loans over twelve months, the same each time.

    Risk rises with debt, late payments and a low score, and is high where the score is unknown. From October, brokers
    bring in more applicants with high debt or no score, and those with no score do worse than before.
    """
    import pandas as pd

    # NumPy promises that this generator's numbers will never change.
    rng, months = np.random.RandomState(0), np.repeat(np.arange(1, 13), LOANS_IN_MONTH)
    n_rows, is_shifted = len(months), months >= FIRST_MONTH_OF_SHIFT
    is_brokered = rng.rand(n_rows) < np.where(is_shifted, 0.6, 0.15)
    is_new_sort = is_brokered & is_shifted
    job = rng.choice(["Office", "Manual", "Sales", "Self", "Retired"], n_rows, p=[0.38, 0.27, 0.15, 0.12, 0.08])
    income = np.round(rng.lognormal(10.6, 0.4, n_rows), -2)
    debt = np.round(rng.normal(30 + 13 * is_new_sort, 9).clip(1, 80))
    score = np.round(rng.normal(680, 60, n_rows).clip(400, 850))
    has_no_score = rng.rand(n_rows) < np.where(is_new_sort, 0.22, 0.07)
    late_payments = rng.poisson(np.where(score < 640, 0.6, 0.2))
    log_odds = -4.2 + 1.5 * (debt > 40) + 1.4 * (late_payments >= 2) + 0.7 * np.isin(job, ["Sales", "Self"])
    log_odds += np.where(has_no_score, 1.9 + 0.8 * is_shifted, 1.5 * (score < 620))
    columns = {
        "loan_id": [f"SYNTHETIC-{number:05}" for number in range(1, n_rows + 1)],
        "month": pd.PeriodIndex.from_fields(year=np.full(n_rows, 2024), month=months, freq="M"),
        "channel": np.where(is_brokered, "broker", rng.choice(["branch", "online"], n_rows)),
        "job": job,
        "income": np.where(rng.rand(n_rows) < 0.04, np.nan, income),
        "amount": np.round(income * rng.uniform(0.1, 0.5, n_rows), -2).astype(np.int64),
        "debt": debt.astype(np.int64),
        "score": np.where(has_no_score, np.nan, score),
        "late_payments": late_payments,
        "bad": np.where(rng.rand(n_rows) < 1 / (1 + np.exp(-log_odds)), "yes", "no"),
    }
    return pd.DataFrame(columns)
