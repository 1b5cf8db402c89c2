"""Pure functions of tables: depth, traces, distances and inference."""
