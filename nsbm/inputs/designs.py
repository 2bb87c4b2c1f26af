"""The design of a study of subjects: what is tested, given what, and which rows belong together."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names, warn
from beamcore._base.tables.covariates import compute_basis
from nsbm.inputs.subjects import align_column, align_to_subjects

MIN_GROUP_SIZE = 3


@dataclass(frozen=True)
class Design:
    """A validated study. A *row* is the mean of a subject's matrices in one group or at one value.

    Attributes
    ----------
    averaging : sparse array of shape (row_count, matrix_count)
        The weights of the input matrices in each row.
    regressors : ndarray of shape (row_count, contrast_count)
        The columns under test: an indicator for each group but the first, the predictor, or ones.
    nuisance : ndarray of shape (row_count, nuisance_count)
        The covariates, and the intercept unless it is under test.
    subject_codes, group_codes : ndarray of shape (row_count,)
        The index of each row's subject, and of its group; 0 without groups.
    group_names, covariate_names : list of str
        The groups in sorted or category order, and the covariates.
    predictor_name : str or None
        The name of a continuous predictor.
    reference_mean : float or None
        The mean under the null hypothesis of a one-sample test.
    """

    averaging: sparse.csr_array
    regressors: np.ndarray
    nuisance: np.ndarray
    subject_codes: np.ndarray
    group_codes: np.ndarray
    group_names: list[str]
    covariate_names: list[str]
    predictor_name: str | None
    reference_mean: float | None

    @property
    def subject_count(self) -> int:
        return int(self.subject_codes.max()) + 1

    @property
    def is_repeated(self) -> bool:
        """Whether the test is within subjects."""
        return self.subject_count < len(self.subject_codes)

    @property
    def has_independent_groups(self) -> bool:
        return bool(self.group_names) and not self.is_repeated

    @property
    def name(self) -> str:
        """The kind of design, as the settings state it."""
        if self.is_repeated:
            return "paired" if len(self.group_names) == 2 else "repeated measures"
        if self.group_names:
            return "two groups" if len(self.group_names) == 2 else "several groups"
        return "continuous" if self.reference_mean is None else "one sample"

    @property
    def is_permutable(self) -> bool:
        """Whether the null hypothesis makes rows exchangeable. Otherwise only signs are flipped.

        A sign flip of a paired subject is the same as a swap. A subject's own slope on a predictor
        makes its rows depend on their order.
        """
        return len(self.group_names) > 2 if self.is_repeated else self.reference_mean is None

    def center_subjects(self, values: np.ndarray) -> np.ndarray:
        """Return the rows of `values` less their subject's mean, if the test is within subjects."""
        if not self.is_repeated:
            return values
        return values - (_build_averaging(self.subject_codes) @ values)[self.subject_codes]

    def draw_permutations(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return `count` permutations of the rows, which stay within subjects that are repeated."""
        blocks = self.subject_codes * self.is_repeated
        shuffled = np.argsort(blocks + rng.random((count, len(blocks))), axis=1)
        permutations = np.empty_like(shuffled)
        permutations[:, np.argsort(blocks, kind="stable")] = shuffled
        return permutations

    def draw_signs(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return `count` × rows random signs, which are equal within a subject."""
        return rng.choice([-1.0, 1.0], (count, self.subject_count))[:, self.subject_codes]

    def to_settings(self) -> dict[str, Any]:
        """Return the description of the study, as values that JSON can hold."""
        return {
            "design": self.name,
            "n": self.averaging.shape[1],
            "n_subjects": self.subject_count,
            "groups": self.group_names,
            "group_sizes": np.bincount(self.group_codes).tolist() if self.group_names else [],
            "predictor": self.predictor_name,
            "reference_mean": self.reference_mean,
            "covariates": self.covariate_names,
        }


def build_design(
    matrices: Any,
    groups: Any = None,
    *,
    predictor: Any = None,
    reference_mean: float | None = None,
    subjects: Any = None,
    covariates: Any = None,
) -> Design:
    """Return the design of the arguments of `nsbm.infer_groups`."""
    _check_hypothesis(groups, predictor, reference_mean)
    matrix_count = len(matrices)
    group_codes = np.zeros(matrix_count, np.int64)
    group_names: list[str] = []
    predictor_name = None
    if groups is not None:
        group_codes, group_names = _encode_groups(align_column(groups, matrices, "groups"))
        regressors = (group_codes[:, None] == np.arange(1, len(group_names))).astype(float)
    elif predictor is not None:
        column = align_column(predictor, matrices, "predictor")
        predictor_name = column.name if isinstance(column.name, str) else "predictor"
        regressors = _center_predictor(column)[:, None]
    else:
        regressors = np.ones((matrix_count, 1))

    subject_codes = np.arange(matrix_count)
    if subjects is not None:
        subject_codes = pd.factorize(align_column(subjects, matrices, "subjects"))[0]
    _, first_indices, row_codes = np.unique(
        np.c_[subject_codes, regressors], axis=0, return_index=True, return_inverse=True
    )
    averaging = _build_averaging(row_codes.ravel())

    table = pd.DataFrame(index=range(matrix_count))
    if covariates is not None:
        table = align_to_subjects(covariates, matrices, "covariates")
    nuisance = averaging @ compute_basis(table)
    nuisance -= nuisance.mean(axis=0)
    if reference_mean is None:
        nuisance = np.c_[np.ones(len(nuisance)), nuisance]
    design = Design(
        averaging=averaging,
        regressors=regressors[first_indices],
        nuisance=nuisance,
        subject_codes=subject_codes[first_indices],
        group_codes=group_codes[first_indices],
        group_names=group_names,
        covariate_names=[str(name) for name in table.columns],
        predictor_name=predictor_name,
        reference_mean=None if reference_mean is None else float(reference_mean),
    )
    _check_sizes(design)
    return design


def _build_averaging(codes: np.ndarray) -> sparse.csr_array:
    """Return the matrix that averages the rows with each of `codes`."""
    return sparse.csr_array((1 / np.bincount(codes)[codes], (codes, np.arange(len(codes)))))


def _check_hypothesis(groups: Any, predictor: Any, reference_mean: Any) -> None:
    if sum(value is not None for value in (groups, predictor, reference_mean)) != 1:
        raise ParameterError(
            "Give exactly one of ",
            Parameter("groups"),
            ", ",
            Parameter("predictor"),
            " and ",
            Parameter("reference_mean"),
            ". A variable to adjust for belongs in ",
            Parameter("covariates"),
            ".",
        )
    if reference_mean is not None and not (
        isinstance(reference_mean, Real) and math.isfinite(reference_mean)
    ):
        raise ParameterError(
            Parameter("reference_mean"), f" must be a finite number; got {reference_mean!r}."
        )


def _encode_groups(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, labels = pd.factorize(column, sort=True)
    if len(labels) < 2:
        raise ParameterError(
            Parameter("groups"), f" must have at least two labels; got {join_names(labels)}."
        )
    return codes, [str(label) for label in labels]


def _center_predictor(column: pd.Series) -> np.ndarray:
    if not types.is_numeric_dtype(column.infer_objects()):
        raise ParameterError(
            Parameter("predictor"),
            f" must hold numbers; got {join_names(column.unique())}. Labels belong in ",
            Parameter("groups"),
            ".",
        )
    values = column.to_numpy(float)
    if not np.isfinite(values).all() or not np.ptp(values):
        raise ParameterError(Parameter("predictor"), " must be finite, and not constant.")
    return values - values.mean()


def _check_sizes(design: Design) -> None:
    """Raise unless enough subjects inform each comparison, and warn of those that inform none."""
    is_informative = np.ones(len(design.subject_codes), bool)
    if design.is_repeated:
        is_informative = np.bincount(design.subject_codes)[design.subject_codes] > 1
    sizes = np.bincount(design.group_codes, is_informative).astype(int)
    qualifier = " with repeated measures" if design.is_repeated else ""
    if design.group_names and sizes.min() < MIN_GROUP_SIZE:
        raise ParameterError(
            f"Each group needs at least {MIN_GROUP_SIZE} subjects{qualifier}, but "
            f"{design.group_names[sizes.argmin()]!r} has {sizes.min()}. A continuous variable "
            "belongs in ",
            Parameter("predictor"),
            ".",
        )
    subject_count = len(np.unique(design.subject_codes[is_informative]))
    if subject_count < MIN_GROUP_SIZE:
        raise ValueError(
            f"At least {MIN_GROUP_SIZE} subjects{qualifier} are needed; got {subject_count}."
        )
    if single_count := design.subject_count - subject_count:
        warn(
            f"{single_count:,} subjects have no repeated measure, and do not inform the test "
            "within subjects."
        )
