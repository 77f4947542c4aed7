"""The `revisions` section: how the deliveries of a source succeed one another."""

from roadproof.study.expressions import references
from roadproof.study.section import Code, Codes, Section


class Revisions(Section):
    """It refines `source.deliveries`. Files with dates in their names need none of it."""

    version: Code | None = None
    """A date or number that rises with each version of a record. It overrules the files' names."""
    order: Codes = []
    """Patterns of file names, oldest first, for files whose names do not give their order."""
    withdrawn: str | None = None
    """A row-wise SQL condition that is true of a row which withdraws its record."""
    scope: Codes = []
    """Columns, such as a region, each of whose values has snapshots of its own."""
    whole: bool = False
    """Whether every snapshot restates all of its scope, so that it withdraws whatever it lacks."""
    accept: Codes = []
    """Names of files to take in, although they replace, redate or lose most of their records."""

    def reads(self) -> list[str]:
        """The columns that these keys use."""
        return [*self.scope, *filter(None, [self.version]), *references(self.withdrawn or "true")]
