"""How sheets spell the usual configurations."""

_SYNONYMS = {
    "rear_end": ["rear ender", "rearend", "r/e", "rear"],
    "side_impact": ["angle", "right angle", "broadside", "t-bone", "t bone"],
    "sideswipe_same": [
        "same-direction sideswipe",
        "same direction sideswipe",
        "sideswipe same direction",
        "sideswipe, same direction",
        "sideswipe - same direction",
        "sideswipe (same direction)",
    ],
    "sideswipe_opposite": [
        "opposite-direction sideswipe",
        "opposite direction sideswipe",
        "sideswipe opposite direction",
        "sideswipe, opposite direction",
        "sideswipe - opposite direction",
        "sideswipe (opposite direction)",
    ],
    "head_on": ["headon"],
    "single_vehicle": ["single", "fixed object", "hit object"],
}


def spellings(configuration: str) -> list[str]:
    """Its name with underscores, spaces or hyphens, and the field's other words for it."""
    joined = [configuration.replace("_", joint) for joint in "_ -"]
    return list(dict.fromkeys([*joined, *_SYNONYMS.get(configuration, ())]))
