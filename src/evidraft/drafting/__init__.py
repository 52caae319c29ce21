"""From keywords to text: the decoder, the search, and the check that every draft passes."""
