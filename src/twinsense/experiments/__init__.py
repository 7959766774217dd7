"""Many runs: grids, statistics, figures, and the two papers' protocols."""
