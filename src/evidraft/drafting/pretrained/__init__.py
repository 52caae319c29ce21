"""A pretrained model as the writer: what it is asked, how it writes, and which of its sentences are kept."""
