"""The back ends of the two screens that run in the browser: Review and Tune."""
