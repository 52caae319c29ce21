"""Keywords: their vocabulary, how reports word them, and how they are predicted."""
