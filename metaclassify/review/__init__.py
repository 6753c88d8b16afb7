"""The review page: served while it learns from answers, or written as one file for mailing."""
