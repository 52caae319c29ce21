"""What is learned of an archive's wording by counting: its sentences with their slots, and its usual reports."""
