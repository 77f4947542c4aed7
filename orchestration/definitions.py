"""The code location: the studies of `ROADPROOF_HOME`, else of the current folder."""

import dagster as dg

from orchestration.startup import loading
from warehouse.home import Home

with loading():
    from assets.studies import plans
    from orchestration import service
    from orchestration.settings import load_settings


@dg.definitions
def defs() -> dg.Definitions:
    """Read when Dagster loads the location, not on import."""
    home = Home.at()
    with loading():
        return service.definitions(home, plans(home), load_settings(home))
