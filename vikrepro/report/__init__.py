"""What becomes of the notebooks' records: the report's tables, the README's, and the check of a rerun."""
