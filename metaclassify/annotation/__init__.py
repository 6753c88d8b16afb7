"""Results out: tables, the review page, and keywords written back into a library."""
