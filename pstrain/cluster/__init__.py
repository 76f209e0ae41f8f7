"""Run feature extraction, Baum-Welch and tree building on a Dask cluster.

Every worker must see the project's folder at the same path.
"""

from pstrain.cluster.batch import QUEUES, Queue, obstacle, queued
from pstrain.cluster.workers import connected

__all__ = ["QUEUES", "Queue", "connected", "obstacle", "queued"]
