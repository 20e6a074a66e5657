"""The web process: widgets, the stage and the workers' pool. Nothing here imports torch."""
