"""The classes in the column that a person named as the target. Only unsealed rows are read."""

from roadproof.drafting.bench import Bench
from roadproof.drafting.draft import Draft
from roadproof.errors import RoadproofError
from roadproof.records.labels import DEVELOPMENT, MAX_CLASSES, label_sql, settle_classes
from roadproof.sql import count, identifier
from roadproof.study.schema import Target
from roadproof.words import counted, listed

_NO_CLASS = {"unknown", "not known", "not stated", "n/a", "unk", "?"}


def class_sizes(bench: Bench, draft: Draft, outcome: str) -> dict[str, int]:
    """The development records of each class of the draft's target, which comes from `outcome`.

    A word for unknown is no class, if two others remain.
    """
    con, target = bench.con, Target.model_validate(draft.keys["target"])
    try:
        classes = settle_classes(con, "unsealed", target)
    except RoadproofError:  # its remedy is for a study file, and there is none yet
        values = f"SELECT DISTINCT {identifier(outcome)} AS v FROM unsealed WHERE {DEVELOPMENT}"
        found = counted(count(con, f"({values}) WHERE v IS NOT NULL"), "value")
        raise RoadproofError(
            f"--target: {outcome} has {found} among the records to learn from, and an outcome "
            f"needs from 2 to {MAX_CLASSES}. Name a column that puts each crash in a class."
        ) from None
    query = f"SELECT {label_sql(target, classes)}, count(*) FROM unsealed WHERE {DEVELOPMENT}"
    counts = dict(con.execute(f"{query} GROUP BY ALL").fetchall())
    sizes = {one.label: counts.get(one.label, 0) for one in classes}
    unknown = [label for label in sizes if label.lower() in _NO_CLASS]
    if not unknown or len(sizes) - len(unknown) < 2:
        return sizes
    told = f"A record is taken for unlabelled if it is {listed(map(repr, unknown), 'or')}."
    draft.remark(("target",), told, confirm=True)
    return {label: size for label, size in sizes.items() if label not in unknown}
