"""What every service process uses: its back end, its loop and its metrics."""
