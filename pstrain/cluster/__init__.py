"""Spread features, Baum-Welch and trees over Dask workers that share the project's folder."""

from pstrain.cluster.batch import QUEUES, Queue, obstacle, queued
from pstrain.cluster.workers import connected

__all__ = ["QUEUES", "Queue", "connected", "obstacle", "queued"]
