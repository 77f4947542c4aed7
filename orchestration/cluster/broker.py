"""What a run and its workers tell each other through Redis, beside Celery's tasks and results."""

import json
import os
from dataclasses import dataclass
from typing import Any, Self

import redis

from orchestration.deployment import REDIS
from roadproof.errors import RoadproofError

_KEPT_SECONDS = 30 * 24 * 3600
_TIMEOUT_SECONDS = 30
# Redis hands a task out again if it is not acknowledged in this time. That recovers one whose worker
# died before starting it. For one that has started, the second delivery loses the claim.
_REDELIVERY_SECONDS = 60


def celery_options() -> dict[str, Any]:
    """The same for a run and for its workers."""
    return {
        "broker": os.environ[REDIS],
        "backend": os.environ[REDIS],
        "config_source": {
            "broker_transport_options": {"visibility_timeout": _REDELIVERY_SECONDS},
            "broker_connection_retry_on_startup": True,
            "redis_socket_timeout": _TIMEOUT_SECONDS,
            # Together these keep a busy worker from reserving a step that an idle one could run.
            "task_acks_late": True,
            "worker_prefetch_multiplier": 1,
        },
    }


@dataclass(frozen=True)
class Broker:
    """Claims on tasks, and each run's news."""

    client: Any

    @classmethod
    def connect(cls) -> Self:
        """Fails with the cause unless Redis answers."""
        try:
            client = redis.Redis.from_url(
                os.environ[REDIS], socket_timeout=_TIMEOUT_SECONDS, decode_responses=True
            )
            client.ping()
        except redis.RedisError as error:
            raise RoadproofError(f"Redis cannot be reached: {error} Check {REDIS}.") from None
        except ValueError:  # its text may quote the password
            raise RoadproofError(f"{REDIS} is not a valid URL.") from None
        return cls(client)

    def claim(self, task: str, process: str) -> bool:
        """True for the first to ask, so a task runs once at most, however often it is delivered."""
        return bool(self.client.set(f"roadproof:claim:{task}", process, nx=True, ex=_KEPT_SECONDS))

    def claimant(self, task: str) -> str | None:
        """The process that took the task."""
        return self.client.get(f"roadproof:claim:{task}")

    def tell(self, run_id: str, **news: str) -> None:
        """Wake the run's process, with a report of progress if there is one."""
        key = f"roadproof:news:{run_id}"
        self.client.pipeline().rpush(key, json.dumps(news)).expire(key, 3600).execute()

    def news(self, run_id: str, seconds: float) -> list[dict[str, str]]:
        """The reports since the last call, waiting this long for the first word."""
        key = f"roadproof:news:{run_id}"
        first = self.client.blpop([key], seconds)
        words = [first[1], *(self.client.lpop(key, 10_000) or [])] if first else []
        return [news for news in map(json.loads, words) if news]
