"""The tables of a workspace's database. Any change here needs a migration."""

from sqlalchemy import JSON, Boolean, Column, DateTime, ForeignKey, Integer, MetaData, String, Table, Text, func

metadata = MetaData()

keywords = Table(
    "keywords",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", String, nullable=False, unique=True),
    Column("name", String, nullable=False),
    Column("group", String, nullable=False),
    Column("exclusive", Boolean, nullable=False),
    Column("synonyms", JSON, nullable=False),
    Column("implied_by", JSON, nullable=False),
)

cases = Table(
    "cases",
    metadata,
    Column("id", String, primary_key=True),
    Column("patient", String, nullable=False, index=True),
    Column("split", String),  # the publisher's
    Column("header", JSON, nullable=False),  # pairs of a keyword group and a term
)

images = Table(
    "images",
    metadata,
    Column("case_id", ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("path", String, nullable=False),
    Column("frame", Integer),  # counted from 1; null where the view is the whole file
    Column("digest", String, nullable=False),  # SHA-256 of the file, and the frame
    Column("uids", JSON(none_as_null=True)),  # study, series, instance and SOP class; null unless it is DICOM
)

# Append-only: a case's latest report counts, and the earlier ones are its history.
reports = Table(
    "reports",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("case_id", ForeignKey("cases.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("caption", Text),
    Column("keywords", JSON(none_as_null=True)),  # the names of all that hold; null where that is unknown
    Column("reviewer", String, nullable=False),  # empty where an imported caption named nobody
    Column("signed", DateTime, nullable=False),  # UTC; the time of import where the source gave none
    Column("created", DateTime, nullable=False, server_default=func.now()),  # UTC
)
