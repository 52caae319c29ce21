"""One sentence to its findings: its words are tagged, cut into phrases, given a status, and tied together."""
