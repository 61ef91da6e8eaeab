"""Jobs with a budget, kept as append-only logs. Knows nothing of git, models or HTTP."""
