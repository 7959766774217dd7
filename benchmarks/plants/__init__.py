"""Plants that never reset, each with the controller that runs it today."""
