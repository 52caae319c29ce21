"""Keywords, answers, and reading reports. Plain Python, without torch."""
