"""Where worlds come from: text, generated classes and floor maps."""
