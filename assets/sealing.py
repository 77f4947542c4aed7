"""The steps around the holdout, which every kind of study shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from assets.bundle import bundle_step
from assets.contract import contract_step
from assets.holdout import holdout_step
from assets.in_use import IN_USE, in_use_step
from assets.seal import final_scores_step, seal_step
from roadproof.study.schema import Study
from roadproof.study.splits import NoSplit
from warehouse.steps import Step


@dataclass(frozen=True)
class Sealing:
    """The contract, the holdout, the seal's state, the final scores, the bundle, and
    the model in use."""

    steps: list[Step]
    seal: Step
    final_scores: Step | None
    """None where the study has no model to score."""

    @classmethod
    def of(
        cls, study: Study, records: Step, models: Mapping[str, Step], earlier: Sequence[Step]
    ) -> Self:
        """The findings of the `earlier` steps become the limits on each model's card."""
        seal = seal_step(study, records)
        if not models:
            return cls([seal], seal, None)
        contract = contract_step(study, records.parents["split"], models)
        opening = (
            [] if isinstance(study.split, NoSplit) else [holdout_step(study, records, contract)]
        )
        final_scores = final_scores_step(contract, seal)
        finders = [step for step in earlier if step.claims and step.name != IN_USE]
        bundle = bundle_step(study, final_scores, finders)
        steps = [contract, *opening, seal, final_scores, bundle]
        if all(step.name != IN_USE for step in earlier):  # a kind that builds on it makes it sooner
            steps.append(in_use_step(study, records, models))
        return cls(steps, seal, final_scores)

    @property
    def doubters(self) -> list[Step]:
        """The steps that queue released records for review."""
        return [self.final_scores] if self.final_scores else []
