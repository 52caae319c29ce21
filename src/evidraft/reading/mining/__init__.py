"""What an archive tells of its own keywords and their wordings."""
