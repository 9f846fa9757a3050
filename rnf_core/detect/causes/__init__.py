"""Mistakes that many rows share: a site in other units, a careless rater, a stuck sensor."""
