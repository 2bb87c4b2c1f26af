"""The observation layer: from cells and rows as they were measured to a Gaussian sample."""
