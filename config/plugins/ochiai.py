"""The plugin measure of the compare preset."""

import ensel


@ensel.register.pairwise_measure("ochiai", better="lower", range=(0, 1), undefined=0)
def ochiai(a, b, c, d):
    """The cosine between two members' errors."""
    return d / ((b + d) * (c + d)) ** 0.5
