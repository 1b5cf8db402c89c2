"""Other researchers' data: fetched and checked, then summarised. Only summaries are kept in git."""
