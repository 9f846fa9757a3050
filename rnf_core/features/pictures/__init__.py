"""From image files to thumbnails, features and groups of copies."""
