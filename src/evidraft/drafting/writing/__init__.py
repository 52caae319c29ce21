"""From a brief to whole reports, out of the phrasebook's sentences and plain notes."""
