"""How well anything could predict the label from the features. See docs/bounds.md."""
