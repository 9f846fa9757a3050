"""From cells and pictures to the numbers that models learn from, in a `Dataset`."""
