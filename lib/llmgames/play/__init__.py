"""Playing matches from a log of replies. Nothing here uses the network."""
