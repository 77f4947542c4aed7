"""What a running step holds: its parents to read, and a new database to write."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import pyarrow as pa

from roadproof import digests
from roadproof.findings import Finding
from roadproof.plots import png
from roadproof.sql import Connection, identifier
from roadproof.tables import rows_of, table_of, with_constants
from warehouse.ledger import Ledger
from warehouse.manifest import PREVIEW_ROWS, Manifest, TableSummary
from warehouse.pieces import PieceFolder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = TypeVar("Row")

# A change in timings alone is no reason to rebuild what follows.
_TIMING = ("trials", "seconds")


@dataclass
class Work:
    """Tables written to the schema `main` are published. Those in `kept` are for children only."""

    con: Connection
    ledger: Ledger
    parents: dict[str, Manifest]
    """The attached parents, by name."""
    scratch: Path
    """An empty folder, removed afterwards."""
    checkpoint: Path
    """A folder that survives a kill, for as long as the step's inputs stay the same."""
    progress: Callable[[str], None]
    pieces: PieceFolder
    """A folder that lasts from one result to the next. Files that no view uses are removed."""
    findings: list[Finding] = field(default_factory=list)
    plots: dict[str, bytes] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    """Short statements to show beside the result."""
    pieces_used: dict[str, str] = field(default_factory=dict)
    _views: dict[str, str] = field(default_factory=dict)

    def write(self, name: str, table: pa.Table, **constants: object) -> None:
        """Store a table, after columns that hold one value throughout, such as `experiment`."""
        self.con.register("written", with_constants(table, **constants))
        self.con.execute(f"CREATE TABLE {name} AS FROM written")
        self.con.unregister("written")

    def write_all(self, tables: Mapping[str, pa.Table], **constants: object) -> None:
        """Store several tables."""
        for name, table in tables.items():
            self.write(name, table, **constants)

    def view(self, name: str, query: str, pieces: Mapping[str, str]) -> None:
        """Store a query over these pieces, given by name with their `digests.of_file`.

        It is never scanned for its hash, so a piece's name must change when its content does.
        """
        self.con.execute(f"CREATE VIEW {identifier(name)} AS {query}")
        self._views[name] = query
        self.pieces_used |= pieces

    def read(self, query: str) -> pa.Table:
        """The result of a query."""
        return self.con.sql(query).to_arrow_table()

    def rows(self, kind: type[Row], table: str) -> list[Row]:
        """A table that was written from these dataclasses."""
        return rows_of(kind, self.read(f"FROM {table}"))

    def published(self, parent: str) -> list[str]:
        """The names of the tables that a parent publishes, in the order that it wrote them."""
        return [table.name for table in self.parents[parent].tables if table.published]

    def union(self, table: str) -> list[str]:
        """A query for each parent's published table of this name, to be joined by UNION."""
        holders = [parent for parent in self.parents if table in self.published(parent)]
        return [f"FROM {identifier(parent)}.main.{table}" for parent in holders]

    def stacked(self, table: str) -> str:
        """A query for the parents' published tables of this name, as one."""
        return " UNION ALL BY NAME ".join(self.union(table))

    def gathered(self, table: str) -> pa.Table:
        """The rows of `stacked`."""
        return self.read(self.stacked(table))

    def keep_files(self, files: Mapping[str, bytes]) -> None:
        """Store files, such as a model's, for children to read."""
        content = pa.array(files.values(), pa.large_binary())
        self.write(
            "kept.files", pa.table({"name": pa.array(files, pa.string()), "content": content})
        )

    def files(self, parent: str) -> dict[str, bytes]:
        """The files that a parent kept."""
        return dict(self.con.execute(f"FROM {identifier(parent)}.kept.files").fetchall())

    def report(self, findings: Iterable[Finding], **constants: object) -> None:
        """Store the table `findings`, from which the step's checks are answered."""
        self.findings = list(findings)
        self.write("findings", table_of(Finding, self.findings), **constants)

    def plot(self, name: str, figure: "Figure") -> None:
        """Store a plot to show beside the result."""
        self.plots[name] = png(figure)

    def summarise(self, sealed: bool) -> tuple[list[TableSummary], str]:
        """What was written, in order, and the hash of it all."""
        summaries, hashes = [], []
        tables = self.con.execute(
            """SELECT schema_name, table_name FROM duckdb_tables()
            WHERE database_name = current_database() ORDER BY table_oid"""
        ).fetchall()
        for schema, name in [*(("main", name) for name in self._views), *tables]:
            table = f"{schema}.{identifier(name)}"
            columns = {row[0]: row[1] for row in self.con.execute(f"DESCRIBE {table}").fetchall()}
            hashed = ", ".join(identifier(c) for c in columns if (name, c) != _TIMING)
            query = self._views.get(name) if schema == "main" else None
            summed = "NULL" if query else f"sum(hash(hash({hashed}, 0)))"
            [(rows, total)] = self.con.execute(f"SELECT count(*), {summed} FROM {table}").fetchall()
            hashes.append([table, columns, rows, query or str(total)])
            if table != 'kept."files"':
                shown = (
                    f"SELECT COLUMNS(*)::VARCHAR FROM {table} LIMIT {0 if sealed else PREVIEW_ROWS}"
                )
                preview = self.con.execute(shown).fetchall()
                summaries.append(
                    TableSummary(
                        name=name,
                        published=schema == "main",
                        rows=rows,
                        columns=columns,
                        preview=preview,
                    )
                )
        return summaries, digests.of_data(hashes)
