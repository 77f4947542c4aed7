"""Reading a study's narratives, locally or with Claude."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from roadproof.errors import RoadproofError
from roadproof.narratives.claude.settings import ClaudeSettings
from roadproof.narratives.configurations import Configuration
from roadproof.narratives.reading import Reading
from roadproof.records.labels import DEVELOPMENT
from roadproof.records.population import Population
from roadproof.sql import identifier
from roadproof.study.narratives import NarrativeStudy
from warehouse.home import Home
from warehouse.steps import Step
from warehouse.work import Work

if TYPE_CHECKING:
    from anthropic import Anthropic

    from roadproof.narratives.claude.reader import ClaudeReader
    from roadproof.narratives.model import NarrativeModel


@dataclass(frozen=True)
class ReaderSettings:
    """What a reader is given. Only a study that chooses Claude has `claude`."""

    configurations: dict[str, Configuration]
    glossary: dict[str, str]
    claude: ClaudeSettings | None
    seed: int


def readings_step(study: NarrativeStudy, name: str, records: Step) -> Step:
    """It reads the unsealed cases in the study's population, and no others."""
    experiment = study.experiments[name]
    claude = experiment.claude if experiment.reader == "claude" else None
    classes = {one: study.configurations[one] for one in study.target.classes}
    return Step(
        f"{name}/readings",
        "model",
        f"One row per unsealed narrative, as the {experiment.reader} reader read it. No case is read "
        "by a model that was trained on it.",
        partial(
            _readings,
            population=Population.of(study, name),
            settings=ReaderSettings(classes, study.glossary, claude, study.seed),
        ),
        {"records": records},
        kinds=("claude" if claude else "python",),
        lineage={"record_id": {"records": ["record_id"]}, "reading": {"records": [study.text]}},
    )


def load_model(
    files: Mapping[str, bytes], home: Home, progress: Callable[[str], None], claude: ClaudeSettings
) -> "NarrativeModel":
    """The model in these files. `claude` gives a Claude reader its cap and its pace."""
    from roadproof.narratives.model import Checker, NarrativeModel

    checker = Checker.from_files(files)
    if checker.family == "local":
        from roadproof.narratives.local.reader import LocalReader

        return NarrativeModel(LocalReader.from_files(files), checker)
    from roadproof.narratives.claude.reader import ClaudeReader
    from warehouse.answers import AnswerStore

    reader = ClaudeReader.from_files(files, _client, AnswerStore(home), claude)
    return NarrativeModel(_Patient(reader, progress), checker)


@dataclass(frozen=True)
class _Patient:
    """Claude, where a call that brought no answer fails the step, so the next build asks again."""

    reader: "ClaudeReader"
    progress: Callable[[str], None]

    def read(self, texts: Sequence[str]) -> list[Reading]:
        from roadproof.narratives.claude.reader import passing_failures

        readings = self.reader.read(texts, self.progress)
        if failures := passing_failures(readings):
            raise RoadproofError(
                f"{len(failures):,} of {len(texts):,} narratives have no answer. {failures[0]} "
                "The other answers are stored, and are not paid for again."
            )
        return readings


def _client() -> "Anthropic":
    from anthropic import Anthropic

    return Anthropic()


def _readings(work: Work, population: Population, settings: ReaderSettings) -> None:
    day = identifier(population.date) if population.date else "NULL"
    rows = work.read(
        f"""SELECT record_id, part, label, coalesce({identifier(population.fields[0])}, '') AS text,
            bool_or({DEVELOPMENT} AND label IS NOT NULL AND ({population.condition()}) IS true)
                AS teaches,
            rank() OVER (ORDER BY min(({day}::TIMESTAMP, source_file, source_line))) AS arrival
        FROM records.records WHERE part <> 'excluded' GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4"""
    )
    read = _with_claude if settings.claude else _locally
    readings, files, shown = read(work, rows, settings)
    table = rows.drop_columns(["teaches", "arrival"]).append_column(
        "shown", pa.array(shown, pa.bool_())
    )
    answers = pa.array([reading.model_dump_json() for reading in readings], pa.string())
    work.write("kept.readings", table.append_column("reading", answers))
    work.keep_files(files)


Read = tuple[list[Reading], dict[str, bytes], list[bool]]
"""The readings, the reader's files, and which cases the reader was shown with their labels."""


def _locally(work: Work, rows: pa.Table, settings: ReaderSettings) -> Read:
    from roadproof.narratives.local.reader import Fitted, LocalReader

    texts, cases = rows["text"].to_pylist(), rows.to_pylist()

    def fitted(*parts: str) -> Fitted:
        return LocalReader.fit(
            texts,
            [row["label"] if row["teaches"] and row["part"] in parts else None for row in cases],
            settings.configurations,
            glossary=settings.glossary,
            seed=settings.seed,
            groups=rows["record_id"].to_pylist(),
            progress=work.progress,
        )

    shipped = fitted("train", "validation")
    readings = shipped.readings
    if any(row["part"] == "validation" for row in cases):  # those are read from the past alone
        pairs = zip(cases, fitted("train").readings, readings, strict=True)
        readings = [past if row["part"] == "validation" else own for row, past, own in pairs]
    return readings, shipped.reader.to_files(), [False] * len(cases)


def _with_claude(work: Work, rows: pa.Table, settings: ReaderSettings) -> Read:
    from roadproof.narratives.claude.prompt import choose_examples
    from roadproof.narratives.claude.reader import ClaudeReader
    from warehouse.answers import AnswerStore

    claude, texts = settings.claude or ClaudeSettings(), rows["text"].to_pylist()
    # The oldest cases, so that new ones do not change the prompt and have every answer paid again.
    taught = [
        r
        for r in rows.sort_by("arrival").to_pylist()
        if r["teaches"] and r["part"] == "train" and r["text"]
    ]
    examples = choose_examples([(row["text"], row["label"]) for row in taught], claude.examples)
    store = AnswerStore(work.ledger.home)
    reader = ClaudeReader(
        _client, store, claude, settings.configurations, settings.glossary, examples
    )
    work.notes["cost"] = str(reader.estimate(texts))
    readings = _Patient(reader, work.progress).read(texts)
    return readings, reader.to_files(), [text in dict(examples) for text in texts]
