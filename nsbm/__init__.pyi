from . import baselines as baselines
from . import estimators as estimators
from . import files as files
from . import plots as plots
from . import simulate as simulate
from . import sources as sources
from .annotation import annotate as annotate
from .api.bootstrap import bootstrap as bootstrap
from .api.cluster import cluster as cluster
from .api.difference import infer_difference as infer_difference
from .api.fit import fit as fit
from .api.ggm import infer_ggm as infer_ggm
from .api.ggm import infer_ggm_from_correlation as infer_ggm_from_correlation
from .api.groups import infer_groups as infer_groups
from .api.infer import infer as infer
from .api.joint import infer_joint as infer_joint
from .files import load as load
from .files import read_table as read_table
from .files import save as save
from .inputs.statistics import EdgeStatistics as EdgeStatistics
from .results.block_fit import BlockFit as BlockFit
from .results.bootstrap import BootstrapNetwork as BootstrapNetwork
from .results.clustering import Clustering as Clustering
from .results.comparison import Comparison as Comparison
from .results.joint import JointNetworks as JointNetworks
from .results.network import Network as Network

__version__: str
