"""Free text and molecules, as features."""
