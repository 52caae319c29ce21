"""The evidential keyword network: opinions on keywords, the questions worth asking, and familiarity."""
