"""Labels that are classes: their detector and their shared causes."""
