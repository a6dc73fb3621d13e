"""Load any source by name, and register the small data sets that come with scikit-learn."""

from collections.abc import Mapping

from ensel import register
from ensel.data.dataset import Dataset
from ensel.parts import registry


def load_source(name: str, options: Mapping[str, object] | None = None) -> Dataset:
    """Run a registered source."""
    part = registry.get("source", name)
    result = part(**(options or {}))
    try:
        return result if isinstance(result, Dataset) else Dataset(*result)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{part} must return (features, labels): {error}") from error


def _bundled(name: str, credit: str) -> Dataset:
    from sklearn import datasets

    features, labels = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    return Dataset(features, labels, credit=f"{credit}, as bundled with scikit-learn")


@register.source("digits")
def digits() -> Dataset:
    """1,797 handwritten digits of 8 by 8 pixels, bundled with scikit-learn."""
    return _bundled("digits", "UCI data by Alpaydin and Kaynak")


@register.source("wine")
def wine() -> Dataset:
    """178 wines of three cultivars, bundled with scikit-learn."""
    return _bundled("wine", "UCI data by Forina and others")


@register.source("breast_cancer")
def breast_cancer() -> Dataset:
    """569 Wisconsin breast tumours, bundled with scikit-learn."""
    return _bundled("breast_cancer", "UCI data by Wolberg, Street and Mangasarian")


@register.source("diabetes")
def diabetes() -> Dataset:
    """442 patients' progress of diabetes, a number to predict, bundled with scikit-learn."""
    return _bundled("diabetes", "Efron and others")
