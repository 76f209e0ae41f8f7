"""The old name of `report_skips`. This file goes when its last caller has moved."""

from pstrain.reporting.faults import report_skips

report = report_skips
