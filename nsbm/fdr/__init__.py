"""From ℓ-values to q-values."""
