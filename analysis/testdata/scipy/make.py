"""Writes trials.csv, made-up trials labelled as simulated, and what SciPy makes of them.

Run it in this directory with pandas and SciPy installed. TestAgainstSciPy compares flipwatt with the result.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd  # type: ignore[import-untyped]
from numpy.typing import NDArray
from scipy import optimize, stats  # type: ignore[import-untyped]

Floats = NDArray[np.float64]
Record = dict[str, object]

FEATURES = ["ones_fraction", "toggle_4b", "toggle_32b", "toggle_far", "dbi_32b"]
COSTS_W = np.array([-15.0, 40.0, 90.0, -10.0, 120.0])  # The fit must keep the first sign and refuse the fourth.
RIDGE = 1e-3
MEANS = ["power_w", "energy_j", "duration_s", "pj_per_bit", "pj_per_bit_above_idle"]


def make_trials() -> pd.DataFrame:
    """Three cards with 2, 7 and 12 rounds, a few trials missing, and effects from none to large."""
    rng = np.random.default_rng(1)
    bits = {"zeros": np.zeros(len(FEATURES))}
    for i, scale in enumerate([0.001, 0.01, 0.02, 0.03, 0.3, 0.5, 0.7, 0.9, 1.0]):
        bits[f"p{i}"] = (scale * rng.random(len(FEATURES))).round(4)
    rows: list[Record] = []
    for card, rounds in enumerate([2, 7, 12]):
        for number in range(rounds):
            reps = int(rng.integers(1000, 1400))
            for order, pattern in enumerate(rng.permutation(list(bits))):
                if rounds > 2 and rng.random() < 0.08:
                    continue
                power = (370 + bits[pattern] @ COSTS_W * (1 + 0.05 * card)) * rng.normal(1, 0.002)
                duration = reps * 7e-4 * rng.normal(1 + 0.01 * bits[pattern][1], 0.001)
                rows.append({
                    "run_id": f"run{card}", "trial": len(rows), "round": number, "order": order,
                    "gpu_name": "Card", "gpu_uuid": f"card{card}", "simulated": "true", "workload": "copy",
                    "pattern": pattern, "bytes": 2**30, "reps": reps, "duration_s": duration, "power_w": power,
                    "energy_j": power * duration, "pj_per_bit": power * duration / (reps * 2**34) * 1e12,
                    "idle_power_w": 120 + card, "flags": "", **dict(zip(FEATURES, bits[pattern])),
                })
    return pd.DataFrame(rows)


def detectable(diffs: Floats) -> float:
    df = len(diffs) - 1
    critical = stats.t.ppf(0.975, df)

    def power_gap(shift: float) -> float:
        return float(stats.nct.sf(critical, df, shift) + stats.nct.cdf(-critical, df, shift) - 0.8)

    return float(optimize.brentq(power_gap, 0.1, critical + 4) * stats.sem(diffs))


def summarise(card: str, means: pd.DataFrame, energy: pd.DataFrame, time: pd.DataFrame) -> list[Record]:
    """Energy and time have a column of percentages per pattern, and a row per round or card."""
    p = stats.ttest_1samp(energy, 0, nan_policy="omit").pvalue
    ranked = pd.Series(np.asarray(p), energy.columns).sort_values()
    holm = (ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1)
    rows: list[Record] = []
    for pattern in means.index:
        row: Record = {"gpu_uuid": card, "pattern": pattern, **means.loc[pattern]}
        if pattern in energy:
            diffs = energy[pattern].dropna().to_numpy()
            row.update(n=len(diffs), p=ranked[pattern], p_holm=holm[pattern], detectable_pct=detectable(diffs))
            for prefix, values in ("", diffs), ("time_", time[pattern].dropna().to_numpy()):
                low, high = stats.ttest_1samp(values, 0).confidence_interval()
                row |= {f"{prefix}diff_pct": values.mean(), f"{prefix}ci_low_pct": low, f"{prefix}ci_high_pct": high}
        rows.append(row)
    return rows


def paired(trials: pd.DataFrame, column: str) -> pd.DataFrame:
    wide = trials.assign(cost=trials[column] / trials.reps).pivot(index="round", columns="pattern", values="cost")
    return 100 * (wide.drop(columns="zeros").div(wide.zeros, axis=0) - 1)


def solve(x: Floats, y: Floats) -> Floats:
    """Returns the constant and the costs. Only the constant and the first cost may be negative."""
    design = np.column_stack([np.ones(len(y)), x, -x[:, 0]])
    penalty = np.sqrt(RIDGE) * np.eye(design.shape[1])[1:]
    weights: Floats = optimize.nnls(np.vstack([design, penalty]), np.append(y, np.zeros(len(penalty))))[0]
    weights[1] -= weights[-1]
    return weights[:-1]


def fit(card: str, trials: pd.DataFrame) -> Record:
    means = trials.groupby("pattern")[[*FEATURES, "power_w"]].mean()
    x, y = means[FEATURES].to_numpy(), means.power_w.to_numpy()
    held_out = {}
    for pattern, bits in zip(means.index, x):
        others = np.abs(x - bits).max(axis=1) > 0.002
        held_out[pattern] = solve(x[others], y[others]) @ np.append(1, bits)
    return {"gpu_uuid": card, "watts": dict(zip(["constant", *FEATURES], solve(x, y))) | held_out}


def main() -> None:
    make_trials().to_csv("trials.csv", index=False, float_format="%.9g")
    trials = pd.read_csv("trials.csv")
    trials["pj_per_bit_above_idle"] = trials.pj_per_bit * (1 - trials.idle_power_w * trials.duration_s / trials.energy_j)
    rows: list[Record] = []
    fits: list[Record] = []
    means, energy, time = [], [], []
    for card, own in trials.groupby("gpu_uuid"):
        means.append(own.groupby("pattern")[MEANS].mean())
        energy.append(paired(own, "energy_j"))
        time.append(paired(own, "duration_s"))
        rows += summarise(card, means[-1], energy[-1], time[-1])
        fits.append(fit(card, own))
    by_card = [pd.DataFrame([table.mean() for table in tables]) for tables in (energy, time)]
    rows += summarise("all", pd.concat(means).groupby("pattern").mean(), *by_card)
    lines = [",\n".join(json.dumps(record) for record in records) for records in (rows, fits)]
    Path("expected.json").write_text(f'{{"rows": [\n{lines[0]}\n], "fits": [\n{lines[1]}\n]}}\n')


if __name__ == "__main__":
    main()
