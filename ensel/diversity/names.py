"""The objectives of Ko et al. by name, in the order of their Table II."""

MEASURES = ("dm", "df", "kw", "int", "en", "diff", "gd", "cfd", "q", "cor")
PAPER = ("me", "mve", *MEASURES, *(f"compound_{name}" for name in MEASURES))

SAME_FUNCTION = {"compound_en": "compound_dm"}
SAME_AT_FIXED_SIZE = {"kw": "dm"}  # KW is DM times (L - 1) / 2L.
