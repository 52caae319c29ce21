"""The server and its page: a thin layer over Workspace."""
