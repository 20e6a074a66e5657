"""Where the stage is shown. A host gives it a place on a page and a way to the service."""
