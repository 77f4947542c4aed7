"""What the service looks after by itself: dead runs, failed nightly runs, and pruning.

It is no sensor, since a sensor stops with the code location, whose failure is one to report.
"""

import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import dagster as dg

from orchestration import nightly, pruning
from orchestration.commands.terminal import console, plain
from orchestration.instance import fail_dead_runs
from orchestration.settings import load_settings
from roadproof import disk
from roadproof.errors import RoadproofError
from warehouse import failures
from warehouse.home import Home

_EVERY_SECONDS = 10
_CALL_AGAIN = timedelta(minutes=10)
_WAKING = timedelta(minutes=2)  # after the machine has slept, Dagster is given this to catch up
_PRUNE_AGAIN = timedelta(days=1)


class Watch:
    """It needs valid settings to start. Later it goes by the last that were valid."""

    def __init__(self, home: Home, instance: dg.DagsterInstance) -> None:
        self._home, self._instance = home, instance
        self._settings = load_settings(home)
        self._since: dict[tuple[object, ...], datetime] = {}
        self._called: dict[nightly.Failure, datetime] = {}
        self._heard: set[nightly.Failure] = set()
        self._pruned = self._looked = self._awake = datetime.fromtimestamp(0, UTC)

    def keep(self, stop: threading.Event) -> None:
        """Look every few seconds until told to stop."""
        while not stop.wait(_EVERY_SECONDS):
            try:
                self.look(datetime.now(UTC))
            except Exception as error:  # such as a full disk, or Postgres restarting
                console(stderr=True).print(plain(f"The watch will try again after: {error}", "red"))

    def look(self, now: datetime) -> None:
        """One round."""
        with suppress(RoadproofError, OSError):
            self._settings = load_settings(self._home)
        if now - self._looked > _WAKING:
            self._awake = now
        self._looked = now
        due, days = nightly.last_due(self._settings, now), self._settings.keep_days
        try:
            with disk.needing_room(self._home.root):
                self._check_runs(due, now)
        except disk.NoRoom:  # the history can then be neither read nor added to
            for study in self._home.study_files():
                failure = nightly.Failure(study, due, "cannot be checked: the disk is full")
                if self._may_call(failure, now):
                    self._call(failure, now)
            raise
        if now - self._pruned >= _PRUNE_AGAIN:
            self._pruned = now
            pruning.prune_files(self._home, days)
            pruning.prune_runs(self._home, self._instance, days)

    def _check_runs(self, due: datetime, now: datetime) -> None:
        settings = self._settings
        fail_dead_runs(self._home, self._instance)  # one would hold its place in the queue for ever
        states = [s for s in self._instance.all_instigator_state() if s.name == "nightly"]
        wanted = all(state.is_running for state in states)
        # A run is expected only if its study, its time and the schedule were all in force by then.
        keys = [(s, settings.nightly_at, settings.time_zone) for s in self._home.study_files()]
        self._since = {key: self._since.get(key, now) if wanted else now for key in keys}
        for key in keys:
            study, expected = key[0], self._since[key] < due and now - self._awake >= _WAKING
            if failure := nightly.failure_of(self._instance, study, due, expected):
                self._report(failure, now)
            if built := nightly.last_success(self._instance, study):
                failures.forget_nightly(self._home, study, built)

    def _report(self, failure: nightly.Failure, now: datetime) -> None:
        """Each failure is told once, even across restarts. A webhook that fails is called again."""
        storage, key = self._instance.daemon_cursor_storage, f"roadproof/nightly/{failure.study}"
        told = storage.get_cursor_values({key}).get(key)
        if told and datetime.fromisoformat(told) >= failure.at:
            return
        if not self._may_call(failure, now):
            return
        trouble = self._call(failure, now)
        note = f" The webhook could not be called: {trouble}." if trouble else ""
        failures.record_nightly(self._home, failure.study, failure.text + note, failure.at)
        if not trouble:  # last, or a kill or a full disk would keep it out of `status` for good
            storage.set_cursor_values({key: failure.at.isoformat()})

    def _may_call(self, failure: nightly.Failure, now: datetime) -> bool:
        return failure not in self._called or now - self._called[failure] >= _CALL_AGAIN

    def _call(self, failure: nightly.Failure, now: datetime) -> str | None:
        """Post it unless the webhook has had it. Gives what went wrong."""
        self._called[failure], webhook = now, self._settings.webhook
        if webhook and failure not in self._heard:
            if trouble := nightly.call(str(webhook), failure):
                return trouble
            self._heard.add(failure)
        return None
