"""The `fusion` section: the frozen encoder, and the network that is trained on top of it."""

from pydantic import Field

from roadproof.study.section import Section

SMALL = "small"
"""The encoder that needs no download: fixed colour and edge features, with nothing pretrained."""


class FusionSettings(Section):
    """How frames are encoded, and how the network over frames and telemetry is trained."""

    encoder: str = Field(default="efficientnet_b0.ra_in1k", min_length=1)
    """A timm model's name, a folder with its `config.json` and `model.safetensors`, or `small`."""
    epochs: int = Field(default=20, ge=1)
    """The most passes over the training examples. The best on validation routes is kept."""
    width: int = Field(default=128, ge=8, le=4096)
    """Units in the layer that joins frames and telemetry. Each input's own layer has half."""
    dropout: float = Field(default=0.1, ge=0, lt=1)
    """The share of hidden units that each training step leaves out."""
    learning_rate: float = Field(default=0.003, gt=0, le=1)
    """AdamW's step size."""
