"""φ: decode photos, extract their visual features, and cache them."""
