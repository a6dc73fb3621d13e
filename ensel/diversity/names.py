"""Name the objectives of the two papers. Those of Ko et al. are in the order of their Table II."""

MEASURES = ("dm", "df", "kw", "int", "en", "diff", "gd", "cfd", "q", "cor")
PAPER = ("me", "mve", *MEASURES, *(f"compound_{name}" for name in MEASURES))

WINDEATT = ("sigma_prime", "sigma", "q", "cor", "dm", "df")


def equivalent_objectives(size: int) -> dict[str, str]:
    """Map objectives to others that order ensembles of a size (0 for any) in the same way."""
    same = {"compound_en": "compound_dm"}
    if size:
        same["kw"] = "dm"
    if size in (2, 3):
        same["en"] = "dm"
    if size == 2:
        same["gd"] = "cfd"
    return same
