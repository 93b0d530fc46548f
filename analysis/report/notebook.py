# %% [markdown]
# # flipwatt results
#
# This notebook rebuilds the main table and figure of `flipwatt report` from the trials.
# It needs pandas, SciPy and Matplotlib. The paths are relative to the notebook.

# %%
import hashlib
import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats


class Term(NamedTuple):
    """The variation between runs that is assumed for a protocol."""

    share_pct: float
    floor_pct: float
    level_pct: float
    df: float
    memory_s: float


TERMS: dict[str, Term] = {}
LONGEST_SHORT_TRIAL_S = 0.0  # longer interleaved trials take the term of gated
TRIALS: list[str] = []
FAULTY: list[str] = []  # the cards that flipwatt analyze leaves out of the means across cards
RATES: list[str] = []  # the workloads for which the costs of an atlas stand
PER_ELEMENT: list[str] = []  # the patterns whose difference for each original element leads
BASELINE: str = ""  # empty: the baseline that each run used

# %% [markdown]
# ## Trials
#
# Abandoned rounds, wrong output, stopped programs and trials without energy are left out. Other flagged trials stay:
# dropping throttled ones would favour the patterns that draw least.

# %%
CONDITIONS = ["protocol", "label", "power_limit_w", "driver", "ecc", "window", "kernel_sha256"]
SETUP = ["gpu_name", "gpu_uuid", "workload", "bytes", "temp_setting", "baseline", "per_unit", *CONDITIONS]
TEXT = ["run_id", "gpu_name", "gpu_uuid", "temp_setting", "baseline", "flags", "start_utc", "data_sha256", "driver"]
TEXT += ["throttle"]
NUMBERS = ["trial", "round", "order", "session", "bytes", "reps", "power_limit_w"]
NUMBERS += ["duration_s", "power_w", "energy_j", "pj_per_bit", "pj_per_element", "mismatches", "units", "start_s", "end_s"]


def add_manifest(rows: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Fill in the conditions that only the manifest beside a trials.csv records."""
    beside = path.with_name("manifest.json")
    found = path.name.lower() == "trials.csv" and beside.exists()
    manifest = json.loads(beside.read_bytes()) if found else {}
    campaign, inputs = manifest.get("campaign") or {}, manifest.get("inputs", [])
    cards = pd.DataFrame([s["card"] for s in manifest.get("sessions") or []], columns=CONDITIONS)
    for name in "power_limit_w", "driver", "ecc":
        rows[name] = rows[name].where(rows[name].notna() & (rows[name] != ""), rows["session"].map(cards[name]))
    commands = campaign.get("commands", [])
    hashes = {c["name"]: hashlib.sha256("\0".join(c["args"]).encode()).hexdigest() for c in commands}
    for file in sorted(inputs, key=lambda file: len(file["path"])):
        hashes |= {name: file["sha256"] for name in rows["pattern"].unique() if name.startswith("file:" + file["path"])}
    kernels = {k["name"]: f["sha256"] for k in campaign.get("kernels") or [] for f in inputs if f["path"] == k["path"]}
    return rows.assign(
        content=rows["data_sha256"].where(rows["data_sha256"] != "").fillna(rows["pattern"].map(hashes)),
        window=campaign.get("window", ""),
        kernel_sha256=rows["workload"].map(kernels),
    ).fillna({"power_limit_w": 0, "driver": "", "ecc": "", "kernel_sha256": ""})


def load(path: str) -> pd.DataFrame:
    """Read one trials.csv, also after a spreadsheet has saved it."""
    rows = pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig", dtype=str, keep_default_na=False)
    rows = rows.rename(columns=lambda name: name.strip().lower()).replace(r"^'(?=[=+@-])", "", regex=True)
    columns = ["simulated", "workload", "pattern", "protocol", "label", "ecc", *TEXT, *NUMBERS]
    rows = rows.reindex(columns=columns, fill_value="")
    rows[TEXT] = rows[TEXT].replace("NA", "")
    for name in NUMBERS:
        rows[name] = pd.to_numeric(rows[name].str.replace(",", "."), errors="coerce")
    rows["run_id"] = rows["run_id"].replace("", path)
    rows["protocol"] = rows["protocol"].str.lower().replace("", "gated")
    return add_manifest(rows.fillna({"bytes": 0, "reps": 1, "session": 0, "order": 0}), Path(path))


rows = pd.concat(map(load, TRIALS), ignore_index=True).drop_duplicates(["run_id", "gpu_uuid", "trial"])

# Where each repeat of a phase has a row of its own, they are summed.
phases, repeat = rows[rows["workload"].str.startswith("phase:")], ["run_id", "gpu_uuid", "workload", "pattern", "round"]
for name in ("energy_j", "duration_s") if len(phases) else ():
    rows.loc[phases.index, name] = phases.groupby(repeat)[name].transform(lambda cells: cells.sum(skipna=False))
rows = rows.drop(phases.index[phases.duplicated(repeat)])
doubtful = rows["flags"].str.contains("abandoned|mismatch", case=False) | (rows["mismatches"] > 0)
doubtful |= rows["flags"].str.contains("stopped", case=False) & ~(rows["units"] > 0)  # not equal work
trials = rows[~doubtful & (rows["energy_j"] > 0) & (rows["reps"] > 0)].copy()
spellings = [name for name in trials["pattern"].unique() if name.lower() == BASELINE.lower()]
trials["baseline"] = spellings[0] if len(spellings) == 1 else BASELINE or trials["baseline"].replace("", "zeros")

# Power limits that moved during a run, and that no trial reached, count as the highest of them.
reached = trials["throttle"].str.contains("power_cap") | (trials["power_w"] >= 0.95 * trials["power_limit_w"])
free = trials[~reached.groupby([trials[name] for name in ("run_id", "gpu_uuid", "power_limit_w")]).transform("any")]
free = free[free.groupby(["run_id", "gpu_uuid"])["power_limit_w"].transform("nunique") > 1]
trials.loc[free.index, "power_limit_w"] = free.groupby("gpu_uuid")["power_limit_w"].transform("max")

# A name that stands for different bytes or commands gets their hash.
alike = ["gpu_name", "workload", "bytes", *CONDITIONS, "pattern"]
for (run, name, content), _ in trials[trials.groupby(alike)["content"].transform("nunique") > 1].groupby(
    ["run_id", "pattern", "content"]
):
    own, names = trials["run_id"] == run, ["pattern", "baseline"]
    trials.loc[own, names] = trials.loc[own, names].replace(name, f"{name}#{content[:8]}")

timed = (trials["order"] == 0) & trials["start_utc"].str.fullmatch(r"[\d-]+T[\d:.]+(?:Z|[+-]\d\d:\d\d)")
trials["began_s"] = trials["start_utc"][timed].map(lambda utc: pd.Timestamp(utc).timestamp()).astype(float)
trials["per_unit"] = trials["units"] > 0
trials["j_per_rep"] = trials["energy_j"] / trials["units"].where(trials["per_unit"], trials["reps"])
note = "Simulated data, not a measurement" if trials["simulated"].str.lower().isin(["true", "t", "1"]).any() else ""
print(f"{len(trials)} of {len(rows)} trials used. {note}")

# %% [markdown]
# ## Differences
#
# Each pattern is compared with the baseline in the same round, for equal work. An interval says
# where the mean of many such runs on the card lies, by the formulas in flipwatt's docs/analysis.md.
# Where several cards of one model ran,
# the rows with `gpu_uuid` "all" take each card as one observation.

# %%
def half_width(variance: float, df: float) -> float:
    return float(np.sqrt(variance) * stats.t.ppf(0.975, np.floor(df + 0.5)))


def combine(*parts: tuple[float, float]) -> tuple[float, float]:
    """Add variances, each with its degrees of freedom, by Satterthwaite's rule."""
    total, doubt = sum(v for v, _ in parts), sum(np.divide(v * v, df) for v, df in parts if v != 0)
    return total, total**2 / doubt if doubt > 0 else sum(df for _, df in parts)


def interval(n: int, mean: float, *candidates: tuple[float, float]) -> pd.Series:
    """Use the first variance, unless a later one gives a wider interval."""
    variance, df = max(candidates, key=lambda part: half_width(*part))
    half = half_width(variance, df)
    return pd.Series({"n": n, "diff_pct": mean, "ci_low_pct": mean - half, "ci_high_pct": mean + half,
                      "variance": variance, "df": np.floor(df + 0.5)})


def pool_runs(pairs: pd.DataFrame, column: str = "diff_pct") -> pd.Series:
    """Return one pattern's difference on one card, or the mean of another column, with the run as the unit."""
    protocol = pairs["protocol"].iloc[0]
    long = protocol == "interleaved" and pairs["duration_s"].iloc[0] > LONGEST_SHORT_TRIAL_S
    term = TERMS.get("gated" if long else protocol, TERMS["gated"])
    runs = pairs.groupby(["start_s", "end_s", "run_id"], dropna=False)[column].agg(["count", "mean", "var"])
    n, means, k = runs["count"].to_numpy(), runs["mean"].to_numpy(), len(runs)
    if len(pairs) == 1:
        return interval(1, means[0], (np.nan, np.nan))
    between = ((term.share_pct / 100) * means.mean()) ** 2 + term.floor_pct**2
    if column != "diff_pct":
        between = (term.level_pct / 100 * means.mean()) ** 2
    within_df = len(pairs) - k
    errors = (runs["var"] * (n - 1)).sum() / max(within_df, 1) / n
    weights = 1 / (between + errors) if between else n
    weights = weights / weights.sum()
    mean = weights @ means
    start, end = (runs.index.get_level_values(name).to_numpy() for name in ("start_s", "end_s"))
    gap, third = start[1:] - end[:-1], (end - start) / 3
    apart = np.where(gap > 0, gap + third[1:] + third[:-1], 1e3 * term.memory_s)
    clock = np.append(0, apart.cumsum())
    shared = weights @ np.exp(-abs(clock[:, None] - clock) / term.memory_s) @ weights
    predicted = model, model_df = combine((weights**2 @ errors, within_df), (between * shared, term.df))
    scatter = weights @ (means - mean) ** 2
    if k == 1:
        return interval(len(pairs), mean, predicted)
    if within_df == 0:
        observed = combine((scatter / (k - 1), k - 1), (between * (shared - weights @ weights), term.df))
        return interval(len(pairs), mean, observed, predicted)
    expected = between * (1 - shared) + (weights * (1 - weights)) @ errors
    weight, refuted = 2 + expected / model, stats.f.sf(scatter / expected, k - 1, model_df) < 0.01
    variance, df = combine((2 * model / weight, model_df), (scatter / weight, k - 1))
    return interval(len(pairs), mean, (variance, max(df, 3)), (refuted * scatter / (k - 1), max(k - 1, 2)))


def pool_cards(cards: pd.DataFrame) -> pd.Series:
    """Return one pattern's difference with the card as the unit."""
    cards = cards.dropna(subset=["diff_pct"])
    known = cards.dropna(subset=["variance"])
    own = known["variance"].mean() / max(len(cards), 1), known["df"].sum()
    return interval(len(cards), cards["diff_pct"].mean(), (cards["diff_pct"].sem() ** 2, len(cards) - 1), own)


RUN, ROW = [*SETUP, "run_id"], [*SETUP, "pattern"]
MEANS = ["j_per_rep", "power_w", "pj_per_bit", "pj_per_element", "at_s", "session"]
trials = trials.assign(at_s=(trials["start_s"] + trials["end_s"]) / 2, log_w=np.log(trials["power_w"]))
rounds = trials.groupby([*RUN, "round", "pattern"], as_index=False)[MEANS].mean()
rounds = rounds.join(trials.groupby(RUN)["began_s"].agg(start_s="min", end_s="max"), on=RUN)
rounds = rounds.join(trials.groupby(SETUP)["duration_s"].mean(), on=SETUP)
is_baseline = rounds["pattern"] == rounds["baseline"]
paired = rounds[~is_baseline].merge(rounds[is_baseline], on=[*RUN, "round"], suffixes=("", "_baseline"))
paired["diff_pct"] = 100 * (paired["j_per_rep"] / paired["j_per_rep_baseline"] - 1)

# A steady run's drift of power is taken out of the scatter between rounds, where their order cancels it in the mean.
SESSION = [*RUN, "session"]
centred = trials[["at_s", "log_w"]] - trials.groupby([*SESSION, "pattern"])[["at_s", "log_w"]].transform("mean")
sums = trials.assign(xy=centred["at_s"] * centred["log_w"], xx=centred["at_s"] ** 2).groupby(SESSION)[["xy", "xx"]].sum()
paired = paired.join((sums["xy"] / sums["xx"]).rename("drift"), on=SESSION).assign(later_s=lambda p: p["at_s"] - p["at_s_baseline"])
later = paired.groupby([*SESSION, "pattern"])["later_s"]
balanced = (paired["protocol"] == "steady") & (later.transform("mean").abs() <= 0.25 * later.transform("std"))
ratio_pct = 100 + paired.groupby(ROW)["diff_pct"].transform("mean")
paired["diff_pct"] -= (paired["drift"] * (paired["later_s"] - later.transform("mean")) * ratio_pct).where(balanced).fillna(0)
elements = paired["j_per_rep"] / paired["pj_per_element"] * paired["pj_per_element_baseline"] / paired["j_per_rep_baseline"]
by_element = paired["pattern"].isin(PER_ELEMENT) & paired["baseline"].isin(PER_ELEMENT)
per_element = paired.assign(diff_pct=(100 + paired["diff_pct"]) / elements - 100)[by_element]


def summarise(rows: pd.DataFrame, differences: pd.DataFrame, pool: Callable[[pd.DataFrame], pd.Series]) -> pd.DataFrame:
    """Return each pattern's means, and its difference where it has one."""
    means = rows.groupby(ROW)[["power_w", "energy_j", "pj_per_bit"]].mean()
    pooled = {key: pool(own) for key, own in differences.groupby(ROW)}
    found = [pooled.get(key, interval(0, np.nan, (np.nan, np.nan))) for key in means.index]
    columns = ["n", "diff_pct", "ci_low_pct", "ci_high_pct", "variance", "df"]
    return pd.concat([means.reset_index(), pd.DataFrame(found, columns=columns, dtype=float)], axis=1)


cards = summarise(trials, paired, pool_runs)
for name in "power_w", "pj_per_bit":
    cards[name] = [pool_runs(own, name)["diff_pct"] if own[name].notna().all() else np.nan for _, own in rounds.groupby(ROW)]
# The cards that ran one program together are not separate observations of it.
in_jobs = trials[trials["run_id"].isin(rows["run_id"][rows["gpu_uuid"] == "total"])]
together = pd.MultiIndex.from_frame(cards[SETUP]).isin(pd.MultiIndex.from_frame(in_jobs[SETUP]))
known = cards[(cards["gpu_name"] != "") & ~cards["gpu_uuid"].isin(["", *FAULTY]) & ~together]
MODEL = [name for name in SETUP if name != "gpu_uuid"]
known = known.assign(shared=known.groupby([*MODEL, "pattern"])["gpu_uuid"].transform("nunique") > 1)
known["compared"] = known["shared"] & (known["pattern"] != known["baseline"])
by_card = known.groupby(SETUP)
pooled = known[known["shared"] & (by_card["compared"].transform("any") | by_card["shared"].transform("all"))]
pooled = pooled[pooled.groupby(MODEL)["gpu_uuid"].transform("nunique") > 1].assign(gpu_uuid="all")
across = summarise(pooled, pooled, pool_cards)

# Where patterns hold their elements in different sizes, the difference for each original element leads.
ENDS = {"diff_pct": "diff_per_element_pct", "ci_low_pct": "diff_per_element_low_pct", "ci_high_pct": "diff_per_element_high_pct"}
own_elements = summarise(trials, per_element, pool_runs)
all_elements = summarise(pooled, own_elements.loc[pooled.index].assign(gpu_uuid="all"), pool_cards)
cards, across = cards.join(own_elements[[*ENDS]].rename(columns=ENDS)), across.join(all_elements[[*ENDS]].rename(columns=ENDS))
table = pd.concat([cards, across], ignore_index=True).drop(columns=["variance", "df"]).assign(simulated=bool(note))
table

# %% [markdown]
# ## Figure

# %%
plt.rcParams["text.parse_math"] = False  # a $ in a name is a dollar sign
shown = pd.concat([across, cards.drop(pooled.index)]).dropna(subset=["diff_pct"])
shown = shown[~shown["workload"].isin(RATES)]
shown = shown[~shown["gpu_uuid"].isin(FAULTY if len(across) else [])]
for (card, _, workload, size, temp, baseline, _, *conditions), group in shown.groupby(SETUP):
    per = " per element" if group["diff_per_element_pct"].notna().any() else ""
    if per:
        group = group.assign(**{name: group[lead] for name, lead in ENDS.items()}).dropna(subset=["diff_pct"])
    group = group.sort_values("diff_pct")
    figure, axes = plt.subplots(figsize=(6.5, 1.2 + 0.2 * len(group)))
    axes.barh(group["pattern"], group["diff_pct"], color="#73b1d5")
    axes.errorbar(group["diff_pct"], group["pattern"], xerr=(group["ci_high_pct"] - group["diff_pct"]).fillna(0), fmt="none", color="black")
    axes.set_xlabel(f"Energy{per} against {baseline} (%), with 95% interval")
    setup = [card, workload, f"{size / 2**20:g} MiB" if size else "", f"temp {temp}" if temp else ""]
    setup += [f"{name} {value}" for name, value in zip(CONDITIONS, conditions) if shown[name].nunique() > 1]
    axes.set_title(", ".join(filter(None, setup)) + f"\n{note}".rstrip(), loc="left", fontsize=10)
    plt.show()

# %% [markdown]
# ## Costs
#
# An atlas gives the energy of one more bit or operation in each part of the card. These are the slopes that
# `flipwatt analyze --table costs` fitted to the trials above.

# %%
COSTS: str = ""
costs = pd.read_csv(io.StringIO(COSTS))
for (card, per), own in costs.dropna(subset=["pj"]).groupby([costs["gpu_uuid"].fillna(""), "per"]):
    figure, axes = plt.subplots(figsize=(6.5, 1.2 + 0.2 * len(own)))
    axes.barh(own["part"] + ", " + own["pattern"], own["pj"], xerr=(own["pj_high"] - own["pj"]).fillna(0), color="#73b1d5")
    axes.invert_yaxis()
    axes.set_xlabel(f"Cost (pJ per {per}), with 95% interval")
    axes.set_title(f"{card}\n{note}".rstrip(), loc="left", fontsize=10)
    plt.show()
costs
