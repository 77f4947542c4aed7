"""The searchable index of a routes study's predicted manoeuvres."""

from functools import partial

from assets.forecasts import clip_s, forecast
from roadproof.pages.export import About
from roadproof.routes.settings import MANOEUVRES
from roadproof.sql import identifier
from roadproof.study.routes import RouteStudy
from warehouse.steps import Step
from warehouse.work import Work


def index_step(study: RouteStudy, name: str, forecasts: Step, seal: Step) -> Step:
    """Sealed routes join it only once `seal` carries them, after a release."""
    return Step(
        f"{name}/pages",
        "publishing",
        "One row per predicted manoeuvre, with the stretch of its route to watch, and the page that "
        "searches them.",
        partial(
            _index,
            about=About(
                study.description, name, study.experiments[name].description, study.licence
            ),
            narrowed=forecasts.run.keywords["narrowed"],
            attributes=study.attribute_names(),
            clip_s=clip_s(study),
        ),
        {**forecasts.parents, "forecasts": forecasts, "seal": seal},
        modules=forecasts.modules,
        kinds=("typescript",),
    )


def _index(work: Work, about: About, narrowed: str, attributes: list[str], clip_s: float) -> None:
    from roadproof.routes.index_page import index_files, manoeuvres

    made = "FROM forecasts.forecasts"
    if "records" in work.published("seal"):
        released = forecast(work, "seal.records", narrowed)
        work.write("forecasts", released, experiment=about.experiment, fitted=False)
        made += " UNION ALL BY NAME FROM main.forecasts"
    own = " ".join(f"WHEN '{name}' THEN p_{name}" for name in MANOEUVRES)
    work.con.execute(
        f"""CREATE TEMP TABLE forecast AS FROM (
            SELECT record_id, route, part, time, t_s, x, y, label,
                {"".join(f"{identifier(name)}, " for name in attributes)}
            FROM ({work.stacked("records")})
        ) JOIN (SELECT record_id, prediction, CASE prediction {own} END AS confidence FROM ({made}))
            USING (record_id)"""
    )
    index = manoeuvres(work.con, clip_s)
    work.write("manoeuvres", index, experiment=about.experiment)
    [(geographic,)] = work.con.execute(
        "SELECT geographic = 1 FROM records.records LIMIT 1"
    ).fetchall()
    files = index_files(index, attributes, geographic, about)
    work.keep_files({f"{about.experiment}/{name}": content for name, content in files.items()})
