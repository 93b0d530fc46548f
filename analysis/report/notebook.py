# %% [markdown]
# # flipwatt results
#
# This notebook rebuilds the main table and figure of `flipwatt report` from the trials.
# It needs pandas, SciPy and Matplotlib. The paths are relative to the notebook.

# %%
import matplotlib.pyplot as plt
import pandas as pd
from scipy import stats

TRIALS: list[str] = []
BASELINE: str = ""  # empty: the baseline that each run used

# %% [markdown]
# ## Trials
#
# Abandoned rounds, wrong output and trials without energy are left out. Other flagged trials stay:
# dropping throttled ones would favour the patterns that draw least.

# %%
SETUP = ["gpu_name", "gpu_uuid", "workload", "bytes", "temp_setting", "baseline"]
TEXT = ["run_id", "gpu_name", "gpu_uuid", "temp_setting", "baseline", "flags"]
NUMBERS = ["trial", "round", "bytes", "reps", "power_w", "energy_j", "pj_per_bit", "mismatches"]


def load(path: str) -> pd.DataFrame:
    """Read one trials.csv, also after a spreadsheet has saved it."""
    rows = pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig", dtype=str, keep_default_na=False)
    rows = rows.rename(columns=lambda name: name.strip().lower()).replace(r"^'(?=[=+@-])", "", regex=True)
    rows = rows.reindex(columns=["simulated", "workload", "pattern", *TEXT, *NUMBERS], fill_value="")
    rows[TEXT] = rows[TEXT].replace("NA", "")
    for name in NUMBERS:
        rows[name] = pd.to_numeric(rows[name].str.replace(",", "."), errors="coerce")
    return rows.assign(run_id=rows["run_id"].replace("", path)).fillna({"bytes": 0, "reps": 1})


rows = pd.concat(map(load, TRIALS), ignore_index=True).drop_duplicates(["run_id", "gpu_uuid", "trial"])
doubtful = rows["flags"].str.contains("abandoned|mismatch", case=False) | (rows["mismatches"] > 0)
trials = rows[~doubtful & (rows["energy_j"] > 0) & (rows["reps"] > 0)].copy()
trials["baseline"] = BASELINE or trials["baseline"].replace("", "zeros")
trials["j_per_rep"] = trials["energy_j"] / trials["reps"]
note = "Simulated data, not a measurement" if trials["simulated"].str.lower().isin(["true", "t", "1"]).any() else ""
print(f"{len(trials)} of {len(rows)} trials used. {note}")

# %% [markdown]
# ## Differences
#
# Each pattern is compared with the baseline in the same round, for equal work. Where several cards
# of one model ran, the rows with `gpu_uuid` "all" take each card as one observation.

# %%
def summarise(differences: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Return the mean difference of each group, with its 95% t interval."""
    out = differences.groupby(by)["diff_pct"].agg(n="count", diff_pct="mean", sem="sem")
    half = out.pop("sem") * stats.t.ppf(0.975, out["n"] - 1)
    return out.assign(ci_low_pct=out["diff_pct"] - half, ci_high_pct=out["diff_pct"] + half)


ROUND, ROW = [*SETUP, "run_id", "round"], [*SETUP, "pattern"]
rounds = trials.groupby([*ROUND, "pattern"], as_index=False)[["j_per_rep"]].mean()
is_baseline = rounds["pattern"] == rounds["baseline"]
paired = rounds[~is_baseline].merge(rounds[is_baseline], on=ROUND, suffixes=("", "_baseline"))
paired["diff_pct"] = 100 * (paired["j_per_rep"] / paired["j_per_rep_baseline"] - 1)

MEANS = ["power_w", "energy_j", "pj_per_bit"]
cards = trials.groupby(ROW)[MEANS].mean().join(summarise(paired, ROW)).reset_index()
known = cards[(cards["gpu_name"] != "") & (cards["gpu_uuid"] != "")]
MODEL = [name for name in SETUP if name != "gpu_uuid"]
known = known.assign(shared=known.groupby([*MODEL, "pattern"])["gpu_uuid"].transform("nunique") > 1)
known["compared"] = known["shared"] & (known["pattern"] != known["baseline"])
by_card = known.groupby(SETUP)
pooled = known[known["shared"] & (by_card["compared"].transform("any") | by_card["shared"].transform("all"))]
pooled = pooled[pooled.groupby(MODEL)["gpu_uuid"].transform("nunique") > 1].assign(gpu_uuid="all")
across = pooled.groupby(ROW)[MEANS].mean().join(summarise(pooled, ROW)).reset_index()
table = pd.concat([cards, across], ignore_index=True).assign(simulated=bool(note))
table

# %% [markdown]
# ## Figure

# %%
plt.rcParams["text.parse_math"] = False  # a $ in a name is a dollar sign
shown = pd.concat([across, cards.drop(pooled.index)]).dropna(subset=["diff_pct"])
for (card, _, workload, size, temp, baseline), group in shown.groupby(SETUP):
    group = group.sort_values("diff_pct")
    figure, axes = plt.subplots(figsize=(6.5, 1.2 + 0.2 * len(group)))
    axes.barh(group["pattern"], group["diff_pct"], color="#73b1d5")
    axes.errorbar(group["diff_pct"], group["pattern"], xerr=(group["ci_high_pct"] - group["diff_pct"]).fillna(0), fmt="none", color="black")
    axes.set_xlabel(f"Energy against {baseline} (%), with 95% interval")
    setup = [card, workload, f"{size / 2**20:g} MiB" if size else "", f"temp {temp}" if temp else ""]
    axes.set_title(", ".join(filter(None, setup)) + f"\n{note}".rstrip(), loc="left", fontsize=10)
    plt.show()
