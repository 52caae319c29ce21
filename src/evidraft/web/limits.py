"""How much one request may hold."""

TEXT = 20_000  # characters of a report
ANSWERS = 500
QUALIFIERS = 8
SEARCH = 200  # characters
GRID = 100  # cases answered at once
JSON_BYTES = 2**20
UPLOAD_BYTES = 512 * 2**20
UPLOAD_FILES = 1000  # Starlette's own limit on a form
