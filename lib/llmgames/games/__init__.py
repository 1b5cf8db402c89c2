"""Rules, payoffs, level-k chains, equilibria and scripted players."""
