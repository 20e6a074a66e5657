"""From a folder of photos to a chosen loss, and to the labels that are likely wrong."""
