"""`settings.yaml`: when the service builds, whom it tells of a failure, and what it keeps."""

from datetime import time

import tzlocal
from pydantic import Field, HttpUrl, ValidationError

from roadproof.study.columns import Zone
from roadproof.study.document import read
from roadproof.study.loading import refusal_of
from roadproof.study.section import Section
from warehouse.home import Home


class Settings(Section):
    """The keys of `settings.yaml` in the home. The file is optional."""

    nightly_at: time = time(2)
    """When every study is rebuilt."""
    time_zone: Zone = Field(default_factory=lambda: tzlocal.get_localzone_name() or "UTC")
    """The zone of that time, such as `America/Montreal`. Default: this machine's."""
    settle_seconds: int = Field(default=30, ge=1)
    """How long a changed source file must stay untouched before it is built."""
    webhook: HttpUrl | None = None
    """Is sent a JSON message when a study's nightly run fails."""
    keep_days: int = Field(default=30, ge=1, le=36_500)
    """How long runs, and files that no study uses any more, are kept."""


def load_settings(home: Home) -> Settings:
    """The home's settings."""
    path = home.root / "settings.yaml"
    if not path.exists():
        return Settings()
    document = read(path, path.name)
    try:
        return Settings.model_validate(document.data)
    except ValidationError as error:
        raise refusal_of(document, error, Settings) from None
