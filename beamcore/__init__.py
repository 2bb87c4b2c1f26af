"""The Gaussian conjugate model: edge statistics from data tables."""

from beamcore.dependence import Dependence
from beamcore.one_condition import BeamFit, beam
from beamcore.selected_edges import Selection
from beamcore.several_conditions import BeamDiffFit, beam_diff

__all__ = ["BeamDiffFit", "BeamFit", "Dependence", "Selection", "beam", "beam_diff"]
