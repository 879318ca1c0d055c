"""Offline HTML pages: Python gathers the content as JSON, and plain JavaScript draws it."""
