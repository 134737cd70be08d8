"""The live dashboard and the report: one page, fed by a JSON API or by data embedded in it."""

from stream_lda.dashboard.app import Dashboard

__all__ = ["Dashboard"]
