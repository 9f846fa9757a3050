"""Pictures in a zip or a folder, and their labels."""
