"""The forms in which people save a table, for the tests of every reader."""

import csv
import gzip
import io
from dataclasses import dataclass
from datetime import datetime
from itertools import cycle, islice
from random import Random

import openpyxl

DIGITS = "0123456789"
CHOICES = {
    "encoding": ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "gzip", "xlsx", "cells"],
    "gap": [",", ";", "\t", "|"],
    "ending": ["\n", "\r\n", "\r"],
    "quoting": [csv.QUOTE_MINIMAL, csv.QUOTE_ALL],
    "mark": [".", ","],
    "digits": [DIGITS, "٠١٢٣٤٥٦٧٨٩", "０１２３４５６７８９"],
    "day": ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y"],
    "blank": ["", "NA", "NULL"],
    "titles": [[], [["Crashes, all years"], []], [["Exported", "2024-01-31"], [], []]],
    "footer": [
        [],
        [["Total", "", "12"]],
        [[], ["Total crashes", "", "12"], ["Average", "", "1.5"], ["Source: the police"]],
    ],
    "margin": [0, 1],
    "empty_rows": [0, 0.3],
}


class Label(str):
    """A word that may be typed in any case."""


@dataclass(frozen=True)
class Form:
    """One of each of the `CHOICES`. `cells` is a sheet of typed cells, and `xlsx` one of text."""

    seed: int
    encoding: str
    gap: str
    ending: str
    quoting: int
    mark: str
    digits: str
    day: str
    blank: str
    titles: list
    footer: list
    margin: int
    empty_rows: float

    def save(self, folder, header, rows, stem='l\'été "2020" [1]'):
        """Write the rows, and return the path and the line of each. Only a `str` stays as it is."""
        random, sheet = Random(self.seed), self.encoding in ("xlsx", "cells")
        margin, width = [""] * self.margin, len(header)
        names = [random.choice([name, name.upper(), f" {name}\t"]) for name in header]
        lines, starts = [*self.titles, [*margin, *names, *margin]], []
        for number, row in enumerate(rows):
            if random.random() < self.empty_rows:
                lines.append(random.choice([[], [""] * (width + 2 * self.margin)]))
            breaks = 0 if sheet else sum("".join(line).count("\n") for line in lines)
            starts.append(len(lines) + breaks + 1)
            lines.append([*margin, *(self._cell(v, random, not number) for v in row), *margin])
        for line in self.footer:
            lines.append([*margin, *(line + [""] * width)[:width], *margin])
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{stem}.{'xlsx' if sheet else 'csv'}"
        path.write_bytes(_sheet(lines) if sheet else self._text(lines))
        return path, starts

    def _cell(self, value, random, first):
        """The first row must settle the conventions, with a day past the 12th and a fraction."""
        if value is None:
            return self.blank
        if type(value) is str or (self.encoding == "cells" and not isinstance(value, str)):
            return value
        if isinstance(value, Label):
            text = random.choice([str.upper, str.lower, str])(value)
        elif isinstance(value, bool):
            text = random.choice([["no", "yes"], ["FALSE", "TRUE"], "01"])[value]
        elif isinstance(value, datetime):
            others = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%d %b %Y %I:%M:%S %p"]
            text = value.strftime(random.choice([f"{self.day} %H:%M:%S", *others * (not first)]))
        else:
            whole = isinstance(value, int)
            text = (
                f"{value}{random.choice(['', '.0'])}"
                if whole
                else f"{value:{random.choice(['', ','])}}"
            )
            text = text.translate(str.maketrans(".,", ",." if self.mark == "," else ".,"))
        digits = DIGITS if self.encoding == "cp1252" else self.digits
        return random.choice(["{}", " {} "]).format(text.translate(str.maketrans(DIGITS, digits)))

    def _text(self, lines):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self.gap, quoting=self.quoting, lineterminator="\n")
        writer.writerows(lines)
        content = text.getvalue().replace("\n", self.ending)
        if self.encoding == "gzip":
            return gzip.compress(content.encode())
        return content.encode(self.encoding)


def _sheet(lines):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for line in lines:
        book.active.append(line)
    book.save(out)
    return out.getvalue()


def forms(count, seed=0):
    """Seeded forms, in which each choice is made equally often, so that none can be missed."""
    random = Random(seed)
    dealt = [random.sample([*islice(cycle(one), count)], count) for one in CHOICES.values()]
    return [Form(seed + at, *chosen) for at, chosen in enumerate(zip(*dealt, strict=True))]
