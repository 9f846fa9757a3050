"""Demos that need no download. Their errors are planted at run time, and the pages say so."""
