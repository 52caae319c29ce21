"""A workspace's model versions: training them, keeping them, and drafting with the live one."""
