"""When two spellings are one id. Case, spaces, the script of digits and a spreadsheet's `.0` do not
count, while leading zeros and every other sign do."""

from collections.abc import Iterable

from roadproof.sql import Connection, identifier

_ZEROS = (
    "\u0660\u06f0\u0966\u09e6\u0e50\uff10"  # Arabic, Persian, Devanagari, Bengali, Thai, full-width
)
_DIGITS = "".join(chr(ord(zero) + n) for zero in _ZEROS for n in range(10))


def exact_sql(names: Iterable[str]) -> str:
    """SQL for a key as it is written. NULL if any of its columns is blank."""
    return " || '|' || ".join(f"{identifier(name)}::VARCHAR" for name in names)


def folded_sql(names: Iterable[str]) -> str:
    """SQL that is equal for the spellings of one key."""
    spaced = (
        rf"regexp_replace(lower({_ascii_digits(f'{identifier(name)}::VARCHAR')}), '[\s\p{{Z}}]+', ' ', 'g')"
        for name in names
    )
    return " || chr(31) || ".join(
        rf"regexp_replace({one}, '^(-?\d+)[.,]00?$', '\1')" for one in spaced
    )


def _ascii_digits(text: str) -> str:
    translated = f"translate(nfc_normalize({text}), '{_DIGITS}', '{'0123456789' * len(_ZEROS)}')"
    return f"if(strlen({text}) = length({text}), {text}, {translated})"  # translating is slow


def write_spellings(con: Connection, ids: list[str], rows: str, files: list[str]) -> None:
    """Create the temporary table `spellings`, of each `written` id that an earlier one of these
    files spelt another way: that `first` spelling, and the `first_values` of its columns.

    Two spellings within one file are two ids.
    """
    values = ", ".join(f"{name} := {name}" for name in map(identifier, ids))
    con.execute(
        f"""CREATE OR REPLACE TEMP TABLE spellings AS
        WITH spelt AS (
            SELECT DISTINCT record_id, {folded_sql(ids)} AS folded, struct_pack({values}) AS columns,
                list_position(?, source_file) AS file
            FROM {rows} WHERE record_id IS NOT NULL
        )
        SELECT unnest(others) AS written, first, first_values FROM (
            SELECT list(DISTINCT record_id) AS others, arg_min(record_id, file) AS first,
                arg_min(columns, file) AS first_values
            FROM spelt GROUP BY folded
            HAVING min(record_id) <> max(record_id) AND count(*) = count(DISTINCT file)
        )""",
        [files],
    )
