"""Slow definitions, written as the formulas read. The fast code is held to these."""

import itertools
import math
from collections import Counter

import numpy as np


def vote(labels):
    return np.array([min(Counter(row).items(), key=lambda c: (-c[1], c[0]))[0] for row in labels])


def pair_shares(first, second):
    cells = [first & second, first & ~second, ~first & second, ~first & ~second]
    return [np.count_nonzero(cell) / len(first) for cell in cells]


def on_pair(name, a, b, c, d):
    if name in ("dm", "df"):
        return b + c if name == "dm" else d
    bottom = a * d + b * c if name == "q" else math.sqrt((a + b) * (c + d) * (a + c) * (b + d))
    return (a * d - b * c) / bottom if bottom else float(b + c == 0)


def diversity(name, oracle):
    size = oracle.shape[1]
    if name in ("dm", "df", "q", "cor"):
        pairs = itertools.combinations(oracle.T, 2)
        return np.mean([on_pair(name, *pair_shares(*pair)) for pair in pairs])
    r = oracle.sum(axis=1)
    w, p = size - r, oracle.mean()
    match name:
        case "kw":
            return np.mean(r * w) / size**2
        case "int":
            return 1 - np.mean(r * w) / (size * (size - 1) * p * (1 - p)) if 0 < p < 1 else 1
        case "en":
            return np.mean(np.minimum(r, w)) / (size - math.ceil(size / 2))
        case "diff":
            return np.var(r / size)
        case "gd":
            return 1 - np.mean(w * (w - 1)) / ((size - 1) * np.mean(w)) if w.any() else 0
        case "cfd":
            return np.mean(r[w > 0] / (size - 1)) if w.any() else 0


def compound(name, oracle):
    n, size = oracle.shape
    logs = []
    for pair in itertools.combinations(range(size), 2):
        x = diversity(name, oracle[:, pair])
        s = x if name in ("df", "diff") else (1 + x) / 2 if name in ("q", "cor", "int") else 1 - x
        logs.append(math.log(max(s, 1 / (2 * n))))
    errors = [math.log(max(1 - member.mean(), 1 / (2 * n))) for member in oracle.T]
    return size / (size - 1) * math.exp(np.mean(errors)) * math.exp(np.mean(logs))


def objective(name, labels, y):
    oracle = labels == y[:, None]
    if name == "me":
        return 1 - oracle.mean()
    if name == "mve":
        return np.mean(vote(labels) != y)
    if name.startswith("compound_"):
        return compound(name.removeprefix("compound_"), oracle)
    return diversity(name, oracle)


def _terms(p, q):
    return np.array([max(0, a - b) / (a + b) if a + b else 0 for a, b in zip(p, q, strict=True)])


def sigma_prime_terms(labels, y):
    right = labels == y[:, None]
    a = np.array([(right[m] & right[y != y[m]]).sum() for m in range(len(y))])
    d = np.array([(~right[m] & ~right[y != y[m]]).sum() for m in range(len(y))])
    return _terms(a / (a.sum() or 1), d / (d.sum() or 1))


def sensitivity(labels, y, k):
    s = np.zeros(labels.shape)
    for m, n in itertools.product(range(len(y)), repeat=2):
        differ = labels[m] != labels[n]
        if y[m] != y[n] and differ.any():
            s[m, differ] += 1 / differ.sum() ** k
    right = labels == y[:, None]
    return s * right, s * ~right


def sigma_terms(labels, y):
    shares = [[s / (s.sum() or 1) for s in kind.T] for kind in sensitivity(labels, y, 2)]
    return _terms(*np.sum(shares, axis=1))
