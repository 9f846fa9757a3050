"""Files and figures made from a saved audit."""
