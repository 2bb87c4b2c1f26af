"""Task execution, cancellation, BLAS thread limits, seeds and optional dependencies."""
