"""All that a page may ask of the runs and their workers. It knows of no host, and never imports torch."""
