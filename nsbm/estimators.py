"""scikit-learn estimators. Each one calls an entry point and stores its result."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from scipy import sparse

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.tables import MIN_DF
from beamcore._base.tables.id_columns import mark_ids_resolved
from nsbm.api.cluster import cluster
from nsbm.api.ggm import infer_ggm
from nsbm.models.convergence import DEFAULT_CHAIN_COUNT
from nsbm.models.search.greedy import renumber_blocks
from nsbm.runtime import extras
from nsbm.runtime.seeds import DEFAULT_SEED, Seed

extras.require_extra("sklearn", extra="sklearn", purpose="nsbm.estimators")

from sklearn.base import BaseEstimator, ClusterMixin  # noqa: E402
from sklearn.utils import Tags  # noqa: E402
from sklearn.utils.validation import validate_data  # noqa: E402

__all__ = ["BlockClustering", "NetworkInference"]


class NetworkInference(BaseEstimator):
    """Infer the conditional dependence graph of the features, by :func:`nsbm.infer_ggm`.

    Parameters
    ----------
    alpha : float, default 0.1
        The nominal false discovery rate.
    statistic : str or callable, default "adaptive"
        The test statistic, as in :func:`nsbm.infer_ggm`.
    normal_scores : bool or "auto", default "auto"
        True, False and "auto" set ``transform`` to "normal_scores", None and "auto".
    missing : {"marginalize", "drop_rows", "drop_columns"}, default "marginalize"
        The treatment of NaN. A dropped feature has no edge, and the label −1.
    family : {"gaussian", "poisson"}, default "gaussian"
        "poisson" takes raw counts.
    n_factors : int, optional
        The number of hidden factors. By default it is chosen from the data.
    edge_prior, node_groups : optional
        Prior knowledge about the pairs, and known groups of features, as in :func:`nsbm.infer`.
    n_chains : int, default 4
        The number of chains.
    random_state : int, Generator, RandomState or None, default 0
        The seed.
    n_jobs : int or None, default -1
        The number of threads; -1 for all cores. None is 1, or the value of an enclosing
        ``joblib.parallel_config``.

    Attributes
    ----------
    network_ : Network
        The selected edges, with the scores of all pairs.
    adjacency_ : scipy.sparse.csr_array of shape (n_features, n_features)
        The 0/1 matrix of the edges.
    labels_ : ndarray of shape (n_features,)
        The block of each feature.

    Examples
    --------
    >>> from nsbm import simulate
    >>> from nsbm.estimators import NetworkInference
    >>> NetworkInference(statistic="fisher").fit(simulate.gaussian(p=10).data).adjacency_.shape
    (10, 10)
    """

    def __init__(
        self,
        alpha: float = 0.1,
        *,
        statistic: str | Callable = "adaptive",
        normal_scores: bool | str = "auto",
        missing: str = "marginalize",
        family: str = "gaussian",
        n_factors: int | None = None,
        edge_prior: Any = None,
        node_groups: Any = None,
        n_chains: int = DEFAULT_CHAIN_COUNT,
        random_state: Seed | np.random.RandomState = DEFAULT_SEED,
        n_jobs: int | None = -1,
    ) -> None:
        self.alpha = alpha
        self.statistic = statistic
        self.normal_scores = normal_scores
        self.missing = missing
        self.family = family
        self.n_factors = n_factors
        self.edge_prior = edge_prior
        self.node_groups = node_groups
        self.n_chains = n_chains
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: ArrayLike | pd.DataFrame | sparse.sparray,
        y: object = None,
        *,
        covariates: ArrayLike | pd.DataFrame | None = None,
        exposure: ArrayLike | None = None,
        subjects: ArrayLike | None = None,
    ) -> Self:
        """Infer the network.

        Parameters
        ----------
        X : array_like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The samples, with NaN for a missing value.
        y : None
            Ignored.
        covariates : array_like or DataFrame, optional
            The covariates of each sample, as in :func:`nsbm.infer_ggm`.
        exposure, subjects : array_like of shape (n_samples,), optional
            Each sample's total count and subject, as in :func:`nsbm.infer_ggm`.

        Returns
        -------
        NetworkInference
            The fitted estimator.

        Raises
        ------
        ValueError
            If ``X`` or a parameter is invalid.
        """
        data = validate_data(
            self,
            X,
            accept_sparse="csr",
            ensure_all_finite="allow-nan",
            ensure_min_samples=MIN_DF + 1,
            ensure_min_features=2,
        )
        dense = data.toarray() if sparse.issparse(data) else data
        # Every column is a feature, even one that resembles row IDs.
        names = getattr(self, "feature_names_in_", None)
        index = X.index if isinstance(X, pd.DataFrame) else None
        data = mark_ids_resolved(pd.DataFrame(dense, index=index, columns=names))
        sample_options = {"covariates": covariates, "exposure": exposure, "subjects": subjects}
        for name, value in sample_options.items():
            if isinstance(value, str):
                raise ParameterError(
                    Parameter(name),
                    f" must hold a value for each sample, as X holds only features; got {value!r}",
                )
        transforms: dict[Any, Any] = {True: "normal_scores", False: None}
        self.network_ = infer_ggm(
            data,
            self.alpha,
            statistic=self.statistic,
            transform=transforms.get(self.normal_scores, self.normal_scores),
            missing=self.missing,
            family=self.family,
            n_factors=self.n_factors,
            edge_prior=self.edge_prior,
            node_groups=self.node_groups,
            n_chains=self.n_chains,
            rng=_convert_random_state(self.random_state),
            n_jobs=_resolve_job_count(self.n_jobs),
            **sample_options,
        )
        indices = data.columns.get_indexer(self.network_.names)
        edges = self.network_.adjacency.tocoo()
        self.adjacency_ = sparse.csr_array(
            (edges.data, (indices[edges.row], indices[edges.col])), shape=(data.shape[1],) * 2
        )
        self.labels_ = np.full(data.shape[1], -1)
        self.labels_[indices] = self.network_.labels
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        tags.input_tags.positive_only = self.family == "poisson"
        return tags


class BlockClustering(ClusterMixin, BaseEstimator):
    """Partition the nodes of an adjacency matrix into blocks, by :func:`nsbm.cluster`.

    Parameters
    ----------
    n_blocks : int or (int, int), optional
        The number of blocks; if ``bipartite``, those of the rows and of the columns. By default it
        is chosen from the data.
    degree_corrected : bool, default False
        Whether nodes of one block may differ in expected degree.
    directed : bool, optional
        Whether the graph is directed. By default it is if the matrix is not symmetric.
    bipartite : bool, default False
        Whether the rows and the columns are two sets of nodes, each with its own blocks.
    weight_type : {"auto", "real", "count"} or None, default "auto"
        The model of the weights, as in :func:`nsbm.cluster`. With None, they must be 0 or 1.
    binarize : bool, default False
        Whether to treat every non-zero weight as an edge.
    random_state : int, Generator, RandomState or None, default 0
        The seed.
    n_jobs : int or None, default -1
        The number of threads; -1 for all cores. None is 1, or the value of an enclosing
        ``joblib.parallel_config``.

    Attributes
    ----------
    clustering_ : Clustering
        The fitted partition and its hierarchy.
    labels_ : ndarray of shape (n_nodes,)
        The block of each node; if ``bipartite``, of each row.
    column_labels_ : ndarray of shape (n_columns,)
        If ``bipartite``, the block of each column. Rows and columns each count from 0.
    n_blocks_ : int
        The number of blocks.

    Examples
    --------
    >>> import numpy as np
    >>> from nsbm import simulate
    >>> from nsbm.estimators import BlockClustering
    >>> graph = simulate.block_graph(np.arange(20) // 10, np.eye(2))
    >>> BlockClustering().fit(graph).n_blocks_
    2
    """

    def __init__(
        self,
        n_blocks: int | tuple[int, int] | None = None,
        *,
        degree_corrected: bool = False,
        directed: bool | None = None,
        bipartite: bool = False,
        weight_type: str | None = "auto",
        binarize: bool = False,
        random_state: Seed | np.random.RandomState = DEFAULT_SEED,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_blocks = n_blocks
        self.degree_corrected = degree_corrected
        self.directed = directed
        self.bipartite = bipartite
        self.weight_type = weight_type
        self.binarize = binarize
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike | pd.DataFrame | sparse.sparray, y: object = None) -> Self:
        """Cluster the nodes.

        Parameters
        ----------
        X : array_like or sparse matrix of shape (n_nodes, n_nodes)
            The adjacency matrix, such as the result of ``kneighbors_graph``. If ``bipartite``, it
            has any shape.
        y : None
            Ignored.

        Returns
        -------
        BlockClustering
            The fitted estimator.

        Raises
        ------
        ValueError
            If ``X`` is not square unless ``bipartite``, or a parameter is invalid.
        """
        # A dense array of integers could be taken for an edge list.
        adjacency = sparse.csr_array(validate_data(self, X, accept_sparse="csr", dtype=np.float64))
        row_count, column_count = adjacency.shape
        if row_count != column_count and not self.bipartite:
            raise ParameterError(
                Parameter("X"),
                " must be a square adjacency matrix, unless ",
                Parameter("bipartite", True),
                f"; got shape {adjacency.shape}",
            )
        options = self.get_params() | {"n_jobs": _resolve_job_count(self.n_jobs)}
        rng = _convert_random_state(options.pop("random_state"))
        self.clustering_ = cluster(adjacency, rng=rng, **options)
        self.labels_ = renumber_blocks(self.clustering_.labels[:row_count])
        if self.bipartite:
            self.column_labels_ = renumber_blocks(self.clustering_.labels[row_count:])
        self.n_blocks_ = self.clustering_.n_blocks
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = not self.bipartite
        return tags


def _resolve_job_count(n_jobs: int | None) -> int:
    """Return `n_jobs`, or joblib's default for None."""
    return effective_n_jobs(None) if n_jobs is None else n_jobs


def _convert_random_state(random_state: Seed | np.random.RandomState) -> Seed:
    """Return `random_state` as a value of `rng`. A RandomState is used to draw an integer seed."""
    if isinstance(random_state, np.random.RandomState):
        return random_state.randint(2**31 - 1)
    return random_state
