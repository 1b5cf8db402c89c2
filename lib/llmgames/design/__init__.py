"""Designs: their factors, arms, prompts and wordings."""
