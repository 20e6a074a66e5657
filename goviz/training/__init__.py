"""The one training loop, and the worker process that runs it."""
