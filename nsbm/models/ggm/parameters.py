"""Every statistical constant of the default method. `benchmarks/ablation.py` varies them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Parameters:
    """The priors' hyperparameters, the thresholds of the model selection, and the schedule.

    `docs/method.md` gives the model in which each of them appears.
    """

    # The scale of the variables.
    fold_count: int = 5
    #: Rounds of the alternating estimates: latent scores, and the weights of hidden factors.
    iteration_count: int = 3
    #: Normal scores are conditioned on a variable's closest neighbours from this r².
    min_rescoring_r2: float = 0.75
    rescoring_neighbour_count: int = 3
    #: Principal components that are removed before the rows' scales are estimated.
    row_scale_component_count: int = 5

    # Hidden factors.
    #: The held-out gain, in standard errors, that a factor needs at an eigenvalue ratio of 1,
    #: at a separated eigenvalue, and over a hub that could replace it.
    min_factor_gain: float = 4.0
    #: The eigenvalue ratio at which that requirement has fallen to 0.
    clear_eigenvalue_ratio: float = 2.0
    #: A gap is also clear from this multiple of the range of the eigenvalues after it.
    min_bulk_separation: float = 1.6
    #: The second best proxy of a hub's component has at most this multiple of the hub's odds.
    max_proxy_odds_ratio: float = 0.25

    # The prior of an edge's mean z-score: a mixture over ± min_effect × effect_ratio^k.
    min_effect: float = 1.6
    #: The lower limit of `min_effect`, which falls as conditions are pooled.
    min_pooled_effect: float = 1.35
    effect_ratio: float = 1.35
    #: The ratio of the initial weights of successive classes.
    initial_effect_decay: float = 0.5
    #: The weight of a uniform component over the classes, so that a rare size can be found.
    uniform_effect_weight: float = 0.005
    #: The Dirichlet parameter of the effect classes and of the connectivities between blocks.
    concentration: float = 0.1
    #: A variable's slopes have a prior mean z² of at least this fraction of its largest z².
    min_slope_variance_fraction: float = 1 / 3
    #: The multiple of the ridge penalty that this prior implies; 0 for least squares.
    ridge_weight: float = 1.5

    # The null distribution.
    max_null_sd: float = 1.1
    max_null_shift: float = 2.5
    #: Edges of correlation 0 that are added to the estimate of the edges' mean r².
    pseudo_edge_count: int = 10

    # Several conditions.
    max_pattern_count: int = 8
    #: The fraction of a block's edges that do not follow its pattern of conditions.
    pattern_exception_rate: float = 0.01

    # The block model.
    nodes_per_block: int = 5
    #: The sparsest connectivity is this expected degree over p.
    min_block_degree: float = 8.0
    #: The ratio of the prior counts of successive connectivities within a block.
    connectivity_decay: float = 0.7
    #: The largest change of one edge's log Bayes factor in a node's joint evidence.
    max_evidence_adjustment: float = 1.5
    #: The largest cluster, and the smallest degree of a hub, in an initial partition.
    initial_cluster_size: int = 4

    # The moves and the active set.
    initial_pairs_per_node: int = 3
    #: An endpoint can move to a neighbour with at least this absolute correlation.
    min_rewiring_correlation: float = 0.5
    #: A pair is active from this inclusion probability under the mean prior,
    min_active_probability: float = 0.012
    #: from this prior probability, or this inclusion probability under its own prior,
    min_active_prior: float = 0.1
    #: or from this Bayes factor.
    min_active_bayes_factor: float = 10.0
    #: The null pairs of each node that pass the screen of a large graph.
    screened_pairs_per_node: int = 150

    # The schedule.
    #: The sweeps in a stage of a search, and the minimum in a stage of the sampling phase.
    search_sweep_count: int = 10
    max_sampling_sweep_count: int = 50
    min_search_count: int = 3
    #: The searches go on while the last `min_search_count` multiply the likely edges by this.
    min_search_growth: float = 1.04
    #: A search starts from the edges with this probability in any chain of its half.
    min_shared_probability: float = 0.35

    # The q-values.
    #: The threshold on the local FDR.
    max_lvalue: float = 0.75
