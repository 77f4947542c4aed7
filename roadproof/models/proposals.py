"""Which parameters a search tries next."""

from collections.abc import Sequence
from typing import Any

from roadproof.models.family import Family, Parameters, Range

_TRIALS_BEFORE_MODELLING = 6


def propose(
    family: type[Family], history: Sequence[tuple[Parameters, float]], seed: int
) -> Parameters:
    """The library's defaults, then the family's starting points, then Optuna's TPE.

    `history` holds each earlier trial's parameters and merit. The sampler is built afresh from it,
    so that there is no hidden state to lose when a search is interrupted.
    """
    opening = [{}, *(dict(zip(family.space, start, strict=True)) for start in family.starts)]
    if len(history) < len(opening):
        return opening[len(history)]
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    space = {name: _distribution(values) for name, values in family.space.items()}
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_TRIALS_BEFORE_MODELLING)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.add_trials(
        optuna.trial.create_trial(params=parameters, distributions=space, value=merit)
        for parameters, merit in history[1:]
    )
    return study.ask(space).params


def _distribution(values: Range | tuple[Any, ...]) -> Any:
    from optuna import distributions

    if isinstance(values, tuple):
        return distributions.CategoricalDistribution(values)
    if isinstance(values.low, int):
        return distributions.IntDistribution(values.low, int(values.high), log=values.log)
    return distributions.FloatDistribution(values.low, values.high, log=values.log)
