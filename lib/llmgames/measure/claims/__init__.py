"""The studies' claims. Each is a function from a table of decisions to a verdict for each model."""
