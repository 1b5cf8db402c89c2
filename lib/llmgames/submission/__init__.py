"""What a user hands in: the decisions for other software, and a replication package."""
