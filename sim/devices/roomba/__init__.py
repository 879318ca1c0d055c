"""A Roomba, as seen through its Open Interface."""
