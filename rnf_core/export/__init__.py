"""What leaves a saved audit: the cleaned file, the log and the raters' consensus."""
