"""The ablation and the learning curve as changes in log loss, relative to the compared model's."""

from dataclasses import dataclass

from roadproof.report.results import Results, Row


@dataclass(frozen=True)
class Change:
    """A paired difference and its interval, as shares of the reference's log loss."""

    value: float
    low: float
    high: float
    records: int | None


@dataclass(frozen=True)
class Worth:
    """How far a block lowers the log loss. A test that is not valid is None."""

    name: str
    verdict: str
    added: Change | None
    alone: Change | None


def block_worths(results: Results, experiment: str) -> list[Worth]:
    """Every block, from the most useful down."""
    where, worths = {"experiment": experiment, "metric": "log_loss"}, []
    for block in results.by("block", "ablation", **where):
        tests = results.by("test", "ablation", block=block, **where)
        added, alone, control = (_change(tests[t], -1) for t in ("added", "alone", "permuted"))
        if not (added and control):
            verdict = f"Not quoted: {tests['added']['reason'] or tests['permuted']['reason']}"
        elif added.low > 0:
            verdict = "Helps" if control.low > 0 else "Not shown to beat shuffling"
        else:
            verdict = "Harms" if added.high < 0 else "Not shown to help"
        worths.append(Worth(block, verdict, added, alone))
    return sorted(worths, key=lambda one: -one.added.value if one.added else 0)


def learning_curve(results: Results, experiment: str) -> list[Change]:
    """The extra log loss of each smaller sample, smallest first."""
    rows = results.rows("learning_curve", experiment=experiment, metric="log_loss")
    return [change for row in rows if (change := _change(row, 1))]


def _change(row: Row, sign: int) -> Change | None:
    if not (row["valid"] and row["reference"]):
        return None
    value, *ends = (sign * row[name] / row["reference"] for name in ("difference", "low", "high"))
    return Change(value, min(ends), max(ends), row.get("training_rows"))
