"""Replays MPI applications on simulated supercomputers.

>>> import pdes_sim
>>> run = pdes_sim.simulate(workload="halo3d", ranks=512, platform="frontier")
>>> run.ranks
512
"""

from ._native import VERSION as __version__
from ._native import presets
from .errors import Error, InputError, InternalError, ProgramError, StoppedError
from .platform import Platform
from .runs import Run, frame, load, simulate
from .studies import Study, study

__all__ = [
    "Error",
    "InputError",
    "InternalError",
    "Platform",
    "ProgramError",
    "Run",
    "StoppedError",
    "Study",
    "__version__",
    "frame",
    "load",
    "presets",
    "simulate",
    "study",
]
