"""The columns of Québec's collision reports (SAAQ), in French and in the English translation."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Field:
    """A column's English header and its values. English values default to the French ones."""

    english: str
    values: tuple[str, ...] = ()
    translated: tuple[str, ...] = ()


def _codes(*numbers: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    # The French files that circulate were re-saved with their codes as decimals.
    return tuple(f"{number}.0" for number in numbers), tuple(map(str, numbers))


_YES_NO = ("N", "O"), ("N", "Y")
_SPEEDS = ("<50", "50", "60", "70", "80", "90", "100")

FIELDS = {
    "AN": Field("YEAR"),
    "NO_SEQ_COLL": Field("ID"),
    "MS_ACCDN": Field("MONTH", tuple(map(str, range(1, 13)))),
    "HR_ACCDN": Field("HOUR", tuple(f"{h:02}:00:00-{h + 3:02}:59:00" for h in range(0, 24, 4))),
    "JR_SEMN_ACCDN": Field("WKDY_WKND", ("SEM", "FDS"), ("WKDY", "WKND")),
    "GRAVITE": Field(
        "SEVERITY",
        (
            "Dommages matériels seulement",
            "Léger",
            "Mortel ou grave",
            "Dommages matériels inférieurs au seuil de rapportage",
        ),
        (
            "Material damage only",
            "Minor",
            "Fatal or serious",
            "Material damage below the reporting threshold",
        ),
    ),
    "NB_VICTIMES_TOTAL": Field("NUM_VICTIMS", ("0", "1", "2", "9")),
    "NB_VEH_IMPLIQUES_ACCDN": Field("NUM_VEH", *_codes(1, 2, 9)),
    "REG_ADM": Field("REGION", ("Montréal (06)", "Laval (13)", "Montérégie (16)", "Estrie (05)")),
    "VITESSE_AUTOR": Field("SPD_LIM", tuple(speed.rjust(3) for speed in _SPEEDS), _SPEEDS),
    "CD_GENRE_ACCDN": Field(
        "ACCDN_TYPE",
        ("véhicule", "objet fixe", "piéton", "cycliste", "sans collision", "autre", "animal"),
        ("vehicle", "fixed object", "pedestrian", "cyclist", "no collision", "other", "animal"),
    ),
    "CD_ETAT_SURFC": Field("RD_COND", *_codes(11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 99)),
    "CD_ECLRM": Field("LIGHT", *_codes(1, 2, 3, 4)),
    "CD_ENVRN_ACCDN": Field("ZONE", *_codes(1, 2, 3, 4, 5, 6, 9)),
    "CD_CATEG_ROUTE": Field("PUB_PRIV_RD", *_codes(1, 2)),
    "CD_ASPCT_ROUTE": Field("ASPECT", ("Droit", "Courbe"), ("Straight", "Curve")),
    "CD_LOCLN_ACCDN": Field("LONG_LOC", *_codes(12, 33, 34, 40, 69, 99)),
    "CD_CONFG_ROUTE": Field("RD_CONFG", *_codes(1, 23, 45, 9)),
    "CD_ZON_TRAVX_ROUTR": Field("RDWX", ("O",), ("Y",)),
    "CD_COND_METEO": Field("WEATHER", *_codes(11, 12, 13, 14, 15, 16, 17, 18, 19, 99)),
    "IND_AUTO_CAMION_LEGER": Field("LT_TRK", *_YES_NO),
    "IND_VEH_LOURD": Field("HVY_VEH", *_YES_NO),
    "IND_MOTO_CYCLO": Field("MTRCYC", *_YES_NO),
    "IND_VELO": Field("BICYC", *_YES_NO),
    "IND_PIETON": Field("PED", *_YES_NO),
}

_PADDED = ("REG_ADM", "CD_LOCLN_ACCDN", "IND_VELO")


def french_header(name: str) -> str:
    """The header as the publisher writes it: three of them carry stray tabs and quotes."""
    return f'"\t\t\t""{name}"""' if name in _PADDED else name
