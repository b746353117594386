"""Page's table: each proxy's correlation and beta weight, and the multiple correlations."""

import math
from dataclasses import dataclass

import numpy as np

from scoring.numerics.arrays import Float64Array
from scoring.numerics.ridge import solve_normal_equations
from scoring.psychometrics.agreement import compute_pearson_r

# The minimum of n_essays - n_proxies. With no more essays than proxies, least squares fits any
# grades exactly.
MIN_EXTRA_ESSAYS = 10
# Too small to affect a coefficient. It keeps the leave-one-out estimate defined if a proxy is
# nonzero in only one essay.
RIDGE_PENALTY = 1e-8
PROXY_TITLES = {
    "title": "Title present",
    "words": "Length in words",
    "sentence_length": "Mean sentence length",
    "sentence_length_sd": "Spread of sentence length",
    "word_length": "Mean word length",
    "word_length_sd": "Spread of word length",
    "subject_openings": "Sentences that open with their subject",
    "end_punctuation": "Sentences with end punctuation",
}


@dataclass(frozen=True)
class ProxyRow:
    name: str
    title: str
    # Both are None for a constant proxy.
    r: float | None
    beta: float | None


@dataclass(frozen=True)
class PegTable:
    proxies: tuple[ProxyRow, ...]
    multiple_r: float | None = None
    shrunken_r: float | None = None
    corrected_r: float | None = None
    cross_validated_r: float | None = None
    # The reliability of the human score.
    reliability: float | None = None
    # The reason that a statistic is None.
    note: str = ""


def build_peg_table(
    names: list[str], values: Float64Array, grades: Float64Array, reliability: float | None
) -> PegTable:
    """Return the least-squares regression of `grades` on the proxies `names`.

    `values` has shape (n, len(names)), and `grades` (n,). NaN values are imputed with the mean.
    With p independent proxies, the shrunken R is Wherry's:

        sqrt(1 - (1 - R^2)(n - 1) / (n - p - 1))

    The corrected R is the shrunken R / sqrt(`reliability`). The cross-validated r is leave-one-out.
    """
    essay_count = len(grades)
    masked = np.ma.masked_invalid(values)
    centred = (masked - masked.mean(axis=0)).filled(0)
    correlations = [compute_pearson_r(column, grades) for column in centred.T]
    varying_columns = np.flatnonzero([r is not None for r in correlations])

    def build_rows(betas: dict[int, float]) -> tuple[ProxyRow, ...]:
        return tuple(
            ProxyRow(name, _get_proxy_title(name), correlations[column], betas.get(column))
            for column, name in enumerate(names)
        )

    if not len(varying_columns):
        return PegTable(build_rows({}), note="The grades or the essays do not differ.")
    if essay_count < (required_count := len(varying_columns) + MIN_EXTRA_ESSAYS):
        note = (
            f"A regression on {len(varying_columns)} proxies needs {required_count} graded "
            f"essays, not {essay_count}."
        )
        return PegTable(build_rows({}), reliability=reliability, note=note)

    design = centred[:, varying_columns] / centred[:, varying_columns].std(axis=0)
    target = (grades - grades.mean()) / grades.std()
    pseudoinverse = solve_normal_equations(design, RIDGE_PENALTY * essay_count, design.T)
    betas = pseudoinverse @ target
    errors = target - design @ betas
    r_squared = max(1 - float(np.mean(errors**2)), 0)
    degrees_of_freedom = essay_count - np.linalg.matrix_rank(design) - 1
    shrunken_r = math.sqrt(max(1 - (1 - r_squared) * (essay_count - 1) / degrees_of_freedom, 0))
    leverage = 1 / essay_count + np.einsum("ep,pe->e", design, pseudoinverse)
    held_out = np.clip(target - errors / (1 - leverage), target.min(), target.max())
    return PegTable(
        build_rows(dict(zip(varying_columns.tolist(), betas.tolist(), strict=True))),
        multiple_r=math.sqrt(r_squared),
        shrunken_r=shrunken_r,
        corrected_r=min(shrunken_r / math.sqrt(reliability), 1.0) if reliability else None,
        cross_validated_r=compute_pearson_r(held_out, grades),
        reliability=reliability,
        note="" if reliability else "The corrected R needs essays that two raters scored alike.",
    )


def _get_proxy_title(name: str) -> str:
    return PROXY_TITLES.get(name, name.replace("_", " ").capitalize())
