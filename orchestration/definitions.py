"""The code location: the studies of `ROADPROOF_HOME`, else of the current folder."""

import dagster as dg

from assets.studies import plans
from orchestration import service
from orchestration.settings import load_settings
from warehouse.home import Home


@dg.definitions
def defs() -> dg.Definitions:
    """Read when Dagster loads the location, not on import."""
    home = Home.at()
    return service.definitions(home, plans(home), load_settings(home))
