"""δ: Jaccard and cosine search, pools of photos to search in, and sampled neighbourhoods."""
