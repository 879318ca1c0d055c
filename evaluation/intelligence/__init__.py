"""The rules of the intelligence tests."""
