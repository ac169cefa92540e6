"""An example plugin, with one component of each kind."""

import exposura as ex

from .estimand import ShareHelped
from .learner import Nearby
from .mapping import Burden
from .model import Neighbours
from .search import OneCut


@ex.hookimpl
def exposura_components() -> list[type]:
    return [Burden, Neighbours, Nearby, OneCut, ShareHelped]
