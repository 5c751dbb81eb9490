"""What every layer shares: errors, input checks, statuses and verdicts."""
