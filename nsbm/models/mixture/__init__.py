"""The block model for any matrix of z-scores, with the edges and the parameters marginalized."""
