"""The answer formats: what each asks of a model, and how its replies are read."""
