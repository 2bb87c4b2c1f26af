"""The block models and their fitting algorithms."""
