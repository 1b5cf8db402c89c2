"""Prompts, designs, parsing, the reply log and the runner. Nothing here knows a particular study."""
