"""The ways of writing that a value is unknown."""

ALWAYS = frozenset({"", "?"})
NONE = frozenset({"none", "None", "NONE"})
_SPREADSHEET_ERRORS = frozenset({"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"})
AMONG_WORDS = ALWAYS | _SPREADSHEET_ERRORS | {"n/a", "N/A", "NaN", "nan", "NULL", "<NA>", "\\N"}
# These may be real categories, but not real numbers or dates.
AMONG_NUMBERS = (
    AMONG_WORDS
    | {
        spelling
        for word in ("na", "n/a", "n.a.", "nan", "nat", "null", "none", ".", "..", "-", "--", "\u2013", "\u2014")
        for spelling in (word, word.upper(), word.title())
    }
    | {"NaT"}
)
