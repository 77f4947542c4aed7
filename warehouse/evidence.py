"""What a reviewer saw of a record, in a form that tells later whether it has been revised."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from roadproof import digests
from roadproof.sql import Connection, identifier
from roadproof.study.schema import RESERVED

_DIGITS = 12


@dataclass(frozen=True)
class Evidence:
    """The published table that a decision rests on, and which of its columns."""

    table: str
    columns: tuple[str, ...] = ()
    """Default: the label, and all of the study's own."""

    def hashes(self, con: Connection, rows: str, record_ids: Sequence[str]) -> dict[str, str]:
        """For each of these records that `rows` has, a hash of each column, as JSON."""
        present = con.sql(f"FROM {rows} LIMIT 0").columns
        names = self.columns or [one for one in present if one == "label" or one not in RESERVED]
        values = (f"list_sort(list_distinct(list({identifier(n)}::VARCHAR)))" for n in names)
        found = con.execute(
            f"""SELECT record_id, {", ".join(values)} FROM {rows}
            WHERE record_id IN (SELECT unnest(?::VARCHAR[])) GROUP BY record_id""",
            [list(record_ids)],
        )
        return {
            record_id: json.dumps(
                {name: digests.of_data(one)[:_DIGITS] for name, one in zip(names, own, strict=True)}
            )
            for record_id, *own in found.fetchall()
        }


RECORD = Evidence("records")
NARRATIVE = Evidence("cases", ("text",))
ANCHOR = Evidence("records", ("t_s", "x", "y", "horizon_s"))


def revised(saw: str, now: str) -> list[str]:
    """The columns that have changed. One that the study has since added or dropped has not."""
    before, after = json.loads(saw), json.loads(now)
    return [name for name, digest in before.items() if after.get(name, digest) != digest]
