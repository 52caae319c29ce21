"""The words that may come next in a reviewer's text, from the signed reports and the drafts."""
