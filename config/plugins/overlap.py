"""The plugin measure of the compare preset."""

import ensel


@ensel.register.pairwise_measure("overlap", better="lower", range=(0, 1), undefined=1)
def overlap(a, b, c, d):
    """Of the samples that either member gets wrong, the share that both do."""
    return d / (b + c + d)
