"""Reading narratives with Claude, and paying for each answer once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from roadproof.errors import RoadproofError
from roadproof.narratives.claude.journal import Append, Entry, Journal, Store
from roadproof.narratives.claude.masking import Masked, mask
from roadproof.narratives.claude.prompt import Prompt
from roadproof.narratives.claude.schema import classes_of, reading_of
from roadproof.narratives.claude.settings import LIST_PRICES, ClaudeSettings
from roadproof.narratives.claude.spending import Estimate, Tariff, over_cap
from roadproof.narratives.configurations import Configuration
from roadproof.narratives.reading import Reading

if TYPE_CHECKING:
    from anthropic import Anthropic

LONGEST_NARRATIVE = 50_000
"""In characters. A longer cell is no narrative, and is not sent."""

_PASSING = "Claude has not answered yet: "


def passing_failures(readings: Iterable[Reading]) -> list[str]:
    """The failures that were neither paid for nor stored, and that the next `read` tries again."""
    return [one.failure for one in readings if one.failure and one.failure.startswith(_PASSING)]


class ClaudeReader:
    """`examples` are (narrative, class) pairs, of which `prompt.choose_examples` picks some.

    `client_factory` is called only when something must be sent or collected.
    """

    def __init__(
        self,
        client_factory: Callable[[], "Anthropic"],
        store: Store,
        settings: ClaudeSettings,
        configurations: Mapping[str, Configuration],
        glossary: Mapping[str, str],
        examples: Sequence[tuple[str, str]],
    ) -> None:
        self._client_factory, self._store, self._settings = client_factory, store, settings
        self._prompt = Prompt.compose(settings, configurations, glossary, examples)

    @classmethod
    def from_files(
        cls,
        files: Mapping[str, bytes],
        client_factory: Callable[[], "Anthropic"],
        store: Store,
        settings: ClaudeSettings,
    ) -> Self:
        """The reader that wrote the files. `settings` gives only its cap, prices and pace."""
        reader = cls(client_factory, store, settings, {}, {}, ())
        reader._prompt = Prompt.from_files(files)
        return reader

    def to_files(self) -> dict[str, bytes]:
        """The prompt, the schema and the model's id."""
        return self._prompt.to_files()

    def estimate(self, texts: Sequence[str]) -> Estimate:
        """What `read` would send, and its cost. It uses no network."""
        return self._estimate(self._requests(map(mask, texts)), self._journal())

    def read(
        self, texts: Sequence[str], progress: Callable[[str], None] = lambda message: None
    ) -> list[Reading]:
        """A reading for each text. Raises at the spending cap, and if the key is refused."""
        narratives = [mask(text) for text in texts]
        requests, journal = self._requests(narratives), self._journal()
        causes: dict[str, str] = {}
        if requests.keys() - journal.answers.keys():
            progress(str(self._estimate(requests, journal)))
            with self._store.appending(self._prompt.digest) as append:
                journal = self._journal()  # another process may have asked while this one waited
                causes = self._ask(requests, journal, append, progress)
        classes = classes_of(self._prompt.schema)

        def reading(narrative: Masked) -> Reading:
            if flaw := _flaw(narrative):
                return Reading(failure=flaw)
            key = self._prompt.key(narrative.text)
            if key in journal.answers:
                return reading_of(journal.answers[key], narrative, classes)
            return Reading(failure=f"{_PASSING}{causes[key]}. Run the same command to ask again.")

        return [reading(narrative) for narrative in narratives]

    def _ask(
        self,
        requests: Mapping[str, str],
        journal: Journal,
        append: Append,
        progress: Callable[[str], None],
    ) -> dict[str, str]:
        """Get what answers can be had. Returns the cause for each key that has none."""
        # The SDK takes over a second to import, and a replay does without it.
        from roadproof.narratives.claude.batches import Batches
        from roadproof.narratives.claude.connection import Connection, UnansweredError
        from roadproof.narratives.claude.direct import Direct

        def record(entries: Sequence[Entry]) -> None:
            append(entries)
            journal.take(entries)

        if not requests.keys() - journal.answers.keys():
            return {}
        cap = self._settings.spending_cap
        api = Connection(self._client_factory, self._settings)
        batches = Batches(
            api, journal, record, replace(self._tariff(0), batched=True), cap, progress
        )
        try:
            batches.settle()
            done = journal.answers.keys() | batches.causes.keys()
            if unread := {key: text for key, text in requests.items() if key not in done}:
                tariff = self._tariff(len(unread))
                # The last request, like any other, must have room for the most that it can cost.
                needed = tariff.likely(unread.values()) + max(map(tariff.at_most, unread.values()))
                if journal.spent + needed > cap:
                    raise over_cap(cap, journal.spent, len(unread), needed)
                if not tariff.batched:
                    direct = Direct(api, journal, record, tariff, cap)
                    return batches.causes | direct.send(
                        unread, self._settings.concurrency, progress
                    )
                batches.send(unread)
        except UnansweredError as error:
            return dict.fromkeys(requests, str(error)) | batches.causes
        return batches.causes

    def _estimate(self, requests: Mapping[str, str], journal: Journal) -> Estimate:
        unanswered = requests.keys() - journal.answers.keys()
        submitted = unanswered.intersection(journal.open.keys if journal.open else ())
        texts = [requests[key] for key in sorted(unanswered - submitted)]
        tariff = self._tariff(len(texts))
        return Estimate(
            stored=len(requests) - len(unanswered),
            submitted=len(submitted),
            to_send=len(texts),
            batched=tariff.batched,
            dollars=tariff.likely(texts),
            at_most=sum(map(tariff.at_most, texts)),
            spent=journal.spent,
            cap=self._settings.spending_cap,
        )

    def _journal(self) -> Journal:
        return Journal(self._store.entries(self._prompt.digest))

    def _requests(self, narratives: Iterable[Masked]) -> dict[str, str]:
        return {self._prompt.key(one.text): one.text for one in narratives if not _flaw(one)}

    def _tariff(self, requests: int) -> Tariff:
        model, settings = self._prompt.model, self._settings
        prices = (settings.prices if settings.model == model else None) or LIST_PRICES.get(model)
        if prices is None:
            raise RoadproofError(
                f"This reader was frozen with {model}, whose price is not known. "
                "Name it as `model` under `claude`, with its `prices`."
            )
        return Tariff(self._prompt, prices, requests >= settings.batch_from)


def _flaw(narrative: Masked) -> str | None:
    if len(narrative.text) > LONGEST_NARRATIVE:
        return f"The narrative has over {LONGEST_NARRATIVE:,} characters, so it was not sent."
    return None if narrative.text.strip() else "The narrative is blank."
