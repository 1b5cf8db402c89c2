"""One style for all figures; writing a figure or a table; the report."""
