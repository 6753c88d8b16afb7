"""π: what a photo's tags are as a vector."""
