"""Starting from a guide or a log, for either learner."""
