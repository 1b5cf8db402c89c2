"""Planning and buying the replies that a log lacks."""
