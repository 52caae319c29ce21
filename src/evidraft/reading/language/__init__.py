"""What evidraft knows of clinical English before it has seen an archive: tables, and no parsing."""
