"""What only the replication needs: profiles, folds, statistics, the scoreboard and plots."""
