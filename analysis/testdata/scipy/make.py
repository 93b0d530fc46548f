"""Writes trials.csv, made-up trials labelled as simulated, and what SciPy makes of them.

Run it in this directory with pandas and SciPy installed. TestAgainstSciPy compares flipwatt with the result.
"""

import json
from pathlib import Path
from typing import NamedTuple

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
DIFFERENCES = {
    "energy": ["diff_pct", "ci_low_pct", "ci_high_pct"],
    "within": ["diff_pct", "within_ci_low_pct", "within_ci_high_pct"],
    "time": ["time_diff_pct", "time_ci_low_pct", "time_ci_high_pct"],
    "power_w": ["diff_w", "diff_w_low", "diff_w_high"],
    "pj_per_bit": ["diff_pj_per_bit", "diff_pj_per_bit_low", "diff_pj_per_bit_high"],
    "mean power_w": ["power_w", "power_w_low", "power_w_high"],
    "mean pj_per_bit": ["pj_per_bit", "pj_per_bit_low", "pj_per_bit_high"],
}
LEVELS = ["power_w", "pj_per_bit"]
# The variation between runs, as the test gives it: a share and a floor for each quantity.
SPREADS_PCT = {"energy": (0.5, 0.05), "time": (0.0, 0.0), "power_w": (0.3, 0.04), "pj_per_bit": (0.3, 0.04)}
LEVEL_PCT, TERM_DF, MEMORY_S = 0.5, 9, 70


def make_trials() -> pd.DataFrame:
    """Three cards with runs of unequal length, a few trials missing, and effects from none to large."""
    rng = np.random.default_rng(1)
    bits = {"zeros": np.zeros(len(FEATURES))}
    for i, scale in enumerate([0.001, 0.01, 0.02, 0.03, 0.3, 0.5, 0.7, 0.9, 1.0]):
        bits[f"p{i}"] = (scale * rng.random(len(FEATURES))).round(4)
    rows: list[Record] = []
    for run, (card, rounds, start_s) in enumerate([(0, 2, 0), (1, 7, 0), (2, 5, 0), (2, 3, 45), (2, 4, 150)]):
        gain = 1 + 0.05 * card + 0.004 * rng.normal()
        for number in range(rounds):
            reps = int(rng.integers(1000, 1400))
            for order, pattern in enumerate(rng.permutation(list(bits))):
                if rounds > 3 and order > 0 and rng.random() < 0.08:
                    continue
                power = (370 + bits[pattern] @ COSTS_W * gain) * rng.normal(1, 0.002)
                duration = reps * 7e-4 * rng.normal(1 + 0.01 * bits[pattern][1], 0.001)
                rows.append({
                    "run_id": f"run{run}", "trial": len(rows), "round": number, "order": order,
                    "start_utc": pd.Timestamp(10**9 + start_s + 8 * number, unit="s", tz="UTC").isoformat(),
                    "gpu_name": "Card", "gpu_uuid": f"card{card}", "simulated": "true", "workload": "copy",
                    "pattern": pattern, "bytes": 2**30, "reps": reps, "duration_s": duration, "power_w": power,
                    "energy_j": power * duration, "pj_per_bit": power * duration / (reps * 2**34) * 1e12,
                    "idle_power_w": 120 + card, "flags": "", **dict(zip(FEATURES, bits[pattern])),
                })
    return pd.DataFrame(rows)


class Estimate(NamedTuple):
    value: float
    variance: float
    df: float

    def bounds(self) -> tuple[float, float]:
        low, high = stats.t.interval(0.95, round(self.df), self.value, np.sqrt(self.variance))
        return low, high

    def p(self) -> float:
        return float(2 * stats.t.sf(abs(self.value) / np.sqrt(self.variance), round(self.df)))

    def detectable(self) -> float:
        df = round(self.df)
        critical = stats.t.ppf(0.975, df)

        def power_gap(shift: float) -> float:
            return float(stats.nct.sf(critical, df, shift) + stats.nct.cdf(-critical, df, shift) - 0.8)

        return float(optimize.brentq(power_gap, 0.1, critical + 4) * np.sqrt(self.variance))


def satterthwaite(value: float, variances: list[float], dfs: list[float]) -> Estimate:
    return Estimate(value, sum(variances), sum(variances) ** 2 / sum(v * v / df for v, df in zip(variances, dfs)))


def wider(*estimates: Estimate) -> Estimate:
    return max(estimates, key=lambda e: e.bounds()[1])


def pool(diffs: pd.Series, clock_s: pd.Series, sd: float) -> tuple[Estimate, Estimate]:
    """Returns the estimate over runs and the one within them, from the runs' covariance matrix."""
    runs = diffs.groupby("run_id")
    k, means, at = runs.ngroups, runs.mean().to_numpy(), clock_s[runs.size().index].to_numpy()
    own = np.diag(((diffs - runs.transform("mean")) ** 2).sum() / (len(diffs) - k) / runs.size())
    shared = sd**2 * np.exp(-abs(np.subtract.outer(at, at)) / MEMORY_S)
    w = 1 / np.diag(own + shared) / np.sum(1 / np.diag(own + shared))
    within = Estimate(w @ means, w @ own @ w, len(diffs) - k)
    total = satterthwaite(within.value, [within.variance, w @ shared @ w], [within.df, TERM_DF])
    if k > 1:
        form = np.diag(w) - np.outer(w, w)
        scatter, expected = means @ form @ means, np.trace(form @ (own + shared))
        weight, refuted = 2 + expected / total.variance, stats.f.sf(scatter / expected, k - 1, total.df) < 0.01
        total = satterthwaite(total.value, [2 * total.variance / weight, scatter / weight], [total.df, k - 1])
        total = total._replace(df=max(total.df, 3))
        if refuted:
            total = wider(total, Estimate(total.value, scatter / (k - 1), max(k - 1, 2)))
    return total, within


def compare(trials: pd.DataFrame) -> dict[str, dict[str, Estimate]]:
    """Returns each pattern's estimates on one card, under the names of DIFFERENCES."""
    seconds = (pd.to_datetime(trials.start_utc) - pd.Timestamp(0, tz="UTC")).dt.total_seconds().groupby(trials.run_id)
    lengths_s = seconds.max() - seconds.min()
    clock_s = seconds.min() + lengths_s * 2 / 3 - lengths_s.cumsum() / 3  # each run is shortened to two thirds
    trials = trials.assign(energy=trials.energy_j / trials.reps, time=trials.duration_s / trials.reps)
    found: dict[str, dict[str, Estimate]] = {}
    for name, (share, floor) in SPREADS_PCT.items():
        wide = trials.pivot(index=["run_id", "round"], columns="pattern", values=name)
        for pattern in wide.columns:
            if name in LEVELS:
                own = wide[pattern].dropna()
                level = pool(own, clock_s, LEVEL_PCT / 100 * own.groupby("run_id").mean().mean())[0]
                found.setdefault(pattern, {})["mean " + name] = level
            if pattern == "zeros":
                continue
            diffs = (wide[pattern] - wide.zeros).dropna()
            if name not in LEVELS:
                diffs = (100 * diffs / wide.zeros).dropna()
            size = diffs.groupby("run_id").mean().mean()
            baseline = level.value - size if name in LEVELS else 100
            total, within = pool(diffs, clock_s, np.hypot(share * size, floor * baseline) / 100)
            found.setdefault(pattern, {})[name] = total
            if name == "energy":
                found[pattern]["within"] = within
    return found


def across(cards: list[Estimate]) -> Estimate:
    values = [e.value for e in cards]
    own = Estimate(np.mean(values), sum(e.variance for e in cards) / len(cards) ** 2, sum(round(e.df) for e in cards))
    return wider(Estimate(own.value, stats.sem(values) ** 2, len(cards) - 1), own)


def summarise(card: str, means: pd.DataFrame, found: dict[str, dict[str, Estimate]]) -> list[Record]:
    ranked = pd.Series({pattern: own["energy"].p() for pattern, own in found.items() if "energy" in own}).sort_values()
    holm = (ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1)
    rows: list[Record] = []
    for pattern in means.index:
        row: Record = {"gpu_uuid": card, "pattern": pattern, **means.loc[pattern]}
        for name, e in found.get(pattern, {}).items():
            row |= zip(DIFFERENCES[name], (e.value, *e.bounds()))
            if name == "energy":
                row.update(p=ranked[pattern], p_holm=holm[pattern], detectable_pct=e.detectable())
        rows.append(row)
    return rows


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
    means, cards = [], []
    for card, own in trials.groupby("gpu_uuid"):
        means.append(own.groupby("pattern")[MEANS].mean())
        cards.append(compare(own))
        rows += summarise(card, means[-1], cards[-1])
        fits.append(fit(card, own))
    pooled = {p: {name: across([c[p][name] for c in cards]) for name in cards[0][p] if name != "within"} for p in cards[0]}
    rows += summarise("all", pd.concat(means).groupby("pattern").mean(), pooled)
    lines = [",\n".join(json.dumps(record) for record in records) for records in (rows, fits)]
    Path("expected.json").write_text(f'{{"rows": [\n{lines[0]}\n], "fits": [\n{lines[1]}\n]}}\n')


if __name__ == "__main__":
    main()
