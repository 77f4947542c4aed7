"""The settings of a routes study, and the names of its classes, inputs and models."""

from typing import Literal, Self

from pydantic import Field, model_validator

from roadproof.models.settings import Positive
from roadproof.routes.fusion_settings import FusionSettings
from roadproof.study.section import Section

MANOEUVRES = ("continue", "slow", "stop", "turn_left", "turn_right")

CONSTANTS = ("geographic", "dated", "horizon_s", "label_delay_s")
"""Fields that are the same throughout a study. They tell a model how to read the others."""
LAGS_S = (2, 4, 8, 14, 22, 40)
SPANS_S = (30, 120)
MEMORIES_S = (60, 400)
TRAIL_M = (60, 200, 600)
TRAIL = tuple(f"{axis}_{metres}m_back_m" for metres in TRAIL_M for axis in ("east", "north"))
"""Where the vehicle came from, relative to the anchor."""
SIGNALS = (
    "speed_mps",
    "heading_sin",
    "heading_cos",
    "heading_unknown",
    "under_way",
    "step_s",
    "step_speed_mps",
    "step_acceleration_mps2",
    "step_turn_deg",
    "step_yaw_deg_per_s",
    *(f"speed_change_{lag}s_mps" for lag in LAGS_S),
    *(f"turn_{lag}s_deg" for lag in LAGS_S),
    *(f"mean_speed_{span}s_mps" for span in SPANS_S),
    *(f"speed_spread_{span}s_mps" for span in SPANS_S),
    *(f"winding_{span}s_deg" for span in SPANS_S),
    *(f"off_course_{metres}m_deg" for metres in TRAIL_M),
    *(
        f"{name}_{memory}s{unit}"
        for memory in MEMORIES_S
        for name, unit in (
            *(("off_trend", "_deg"), ("trend", ""), ("off_grid", "_deg"), ("grid", "")),
            *(("slow_share", ""), ("stop_share", ""), ("turn_share", "")),
        )
    ),
    "standing_s",
    "since_stop_s",
    "since_stop_m",
    "since_turn_m",
    "elapsed_s",
)
"""How the vehicle is moving, wherever it is."""
FIELDS = ("t_s", "x", "y", *CONSTANTS, *SIGNALS, *TRAIL)
"""Every input column. All are float64, and null where the past that they need was not logged."""
GROUP = "route_group"
"""The column whose value a route shares with its duplicates."""

Learned = Literal["telemetry", "one_frame", "three_frames", "fusion"]


class Labelling(Section):
    """Which fixes become rows, and what counts as each manoeuvre."""

    horizon_s: Positive = 20
    """How far ahead the manoeuvre is: the middle of the later window."""
    window_s: Positive = 4
    """The length of the two windows that are compared. The first ends at the anchor."""
    stop_below_mps: Positive = 1
    """A speed ahead below this is `stop`."""
    turn_deg: float = Field(default=35, gt=0, lt=180)
    """A change of heading of at least this is `turn_left` or `turn_right`."""
    slow_share: float = Field(default=0.6, gt=0, lt=1)
    """A speed ahead below this share of the current speed is `slow`."""
    slow_from_mps: Positive = 3
    """The least current speed from which a vehicle can be said to slow."""
    heading_from_m: Positive = 4
    """With less displacement than this in a window, its heading is unknown."""
    spacing_s: float = Field(default=2, ge=0, allow_inf_nan=False)
    """The least time between two anchors of a route."""
    gap_s: Positive = 10
    """A longer silence is a gap, which no row spans, unless it is a pause."""
    pause_within_m: float = Field(default=50, ge=0, allow_inf_nan=False)
    """A silence that ends this near to where it began is a pause: the logger slept at a
    standstill. The vehicle is taken to creep evenly across it."""
    longest_pause_s: Positive = 300
    """A longer silence is a gap wherever it ends: the vehicle was parked."""
    jump_mps: Positive = 70
    """A fix that could be reached only at a higher speed is a GPS jump, and is dropped."""

    @model_validator(mode="after")
    def _looks_ahead(self) -> Self:
        if self.horizon_s < self.window_s / 2:
            raise ValueError("`horizon_s` must be at least half of `window_s`")
        return self

    @property
    def label_delay_s(self) -> float:
        """By when a label is surely known: its window may end early in the longest silence."""
        return self.horizon_s + self.window_s / 2 + max(self.gap_s, self.longest_pause_s)


class RouteModelling(Section):
    """How the forecasting models are fitted, and which one is shipped."""

    model: Learned | None = None
    """The model to ship. Default: the one with the best macro F1 on the validation routes."""
    calibration: float = Field(default=0.1, gt=0, le=0.5)
    """The share of training routes, the newest, that is set aside to calibrate probabilities."""
    abstain_below: float = Field(default=0.45, ge=0, le=1)
    """Abstain when the most probable manoeuvre has less than this probability."""
    fusion: FusionSettings = FusionSettings()
    """The network that reads frames."""
