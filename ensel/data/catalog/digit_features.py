"""Compute concavity, contour and surface features of handwritten digits.

The digit's bounding box is cut into 3 rows by 2 columns. Each zone gives 22 numbers:

- 13 shares of its pixels that are background and see ink up, right, down and left: on two adjacent
  sides (4 bins), on three (4), on all four but not along some diagonal (4), or all around (1);
- 8 shares of its contour, by the direction of the next contour pixel, clockwise around the ink;
- the share of its pixels that are ink.
"""

import numpy as np
import pandas as pd

from ensel.core.kernels import kernel

# Clockwise from up. Even positions are the four sides, odd ones the diagonals.
_DOWN = np.array([-1, -1, 0, 1, 1, 1, 0, -1])
_RIGHT = np.array([0, 1, 1, 1, 0, -1, -1, -1])
# From the sides that see ink (bit 0 up, 1 right, 2 down, 3 left) to the concavity bin.
_BIN = np.full(16, -1)
_BIN[[0b0011, 0b0110, 0b1100, 0b1001, 0b1110, 0b1101, 0b1011, 0b0111]] = range(8)
_KINDS = [f"concavity{k}" for k in range(13)] + [f"contour{k}" for k in range(8)] + ["ink"]


def digit_features(images: np.ndarray) -> pd.DataFrame:
    """Return the 132 features of each grey-scale image in (digits, height, width)."""
    values = np.zeros((len(images), 6, len(_KINDS)), np.float32)
    _describe_all(np.pad(images >= 128, ((0, 0), (1, 1), (1, 1))), values)
    names = [f"zone{zone}_{kind}" for zone in range(6) for kind in _KINDS]
    return pd.DataFrame(values.reshape(len(images), -1), columns=names)


@kernel
def _describe_all(inks: np.ndarray, values: np.ndarray) -> None:
    """Fill the (digits, zones, features) ``values`` from each image's bounding box."""
    for digit in range(len(inks)):
        rows, columns = np.nonzero(inks[digit])
        if len(rows):
            box = inks[digit, rows[0] - 1 : rows[-1] + 2, columns.min() - 1 : columns.max() + 2]
            _describe(box, values[digit])


@kernel
def _describe(ink: np.ndarray, zones: np.ndarray) -> None:
    """Fill one digit's (zones, features): 0 to 12 are concavity, 13 to 20 contour and 21 ink.

    ``ink`` is the bounding box with a margin of one background pixel.
    """
    height, width = ink.shape[0] - 2, ink.shape[1] - 2
    areas = np.zeros(6)
    for row in range(1, height + 1):
        for column in range(1, width + 1):
            zone = (row - 1) * 3 // height * 2 + (column - 1) * 2 // width
            areas[zone] += 1
            if ink[row, column]:
                zones[zone, 21] += 1
                for way in range(8):
                    zones[zone, 13 + way] += _contour_goes(ink, row, column, way)
                continue
            concavity = _concavity(ink, row, column)
            if concavity >= 0:
                zones[zone, concavity] += 1
    # Turn the counts into shares.
    for zone in range(6):
        zones[zone, :13] /= max(areas[zone], 1.0)
        zones[zone, 13:21] /= max(zones[zone, 13:21].sum(), 1.0)
        zones[zone, 21] /= max(areas[zone], 1.0)


@kernel
def _concavity(ink: np.ndarray, row: int, column: int) -> int:
    """Return a background pixel's concavity bin, or -1 if it has none."""
    sides = 0
    for side in range(4):
        sides |= _sees_ink(ink, row, column, 2 * side) << side
    if sides != 0b1111:
        return _BIN[sides]
    for diagonal in range(4):
        if not _sees_ink(ink, row, column, 2 * diagonal + 1):
            return 8 + diagonal
    return 12


@kernel
def _sees_ink(ink: np.ndarray, row: int, column: int, way: int) -> int:
    """Return 1 if a ray from the pixel in direction ``way`` meets ink, and 0 otherwise."""
    while 0 < row < ink.shape[0] - 1 and 0 < column < ink.shape[1] - 1:
        if ink[row, column]:
            return 1
        row, column = row + _DOWN[way], column + _RIGHT[way]
    return 0


@kernel
def _contour_goes(ink: np.ndarray, row: int, column: int, way: int) -> bool:
    """Tell whether, turning clockwise from a side of background, the first ink lies that way."""
    for back in range(1, 3 - way % 2):
        if ink[row + _DOWN[way - back], column + _RIGHT[way - back]]:
            return False
    return ink[row + _DOWN[way], column + _RIGHT[way]]
