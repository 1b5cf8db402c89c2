"""Decisions that were made elsewhere: spreadsheets, imports and other researchers' data."""
