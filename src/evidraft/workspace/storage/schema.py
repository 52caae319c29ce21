"""The tables of a workspace's database. Any change here needs a migration."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
    DateTime,
    Float,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    func,
    text,
)

REVISION = "0004"  # of the latest migration
SKIPPED = text("skipped_by != '[]'")  # a query that is to use the index repeats these very words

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
    Column("code", String, nullable=False, server_default=""),
    Column("former", JSON, nullable=False, server_default="[]"),
    Column("approved", JSON, nullable=False, server_default="[]"),
    Column("vetoed", JSON, nullable=False, server_default="[]"),
    Column("written", String, nullable=False, server_default=""),
    Column("deleted", Boolean, nullable=False, server_default="0"),  # its row keeps a model from bringing it back
)

# The user's own normal reports.
templates = Table(
    "templates",
    metadata,
    Column("kind", String, primary_key=True),  # its keywords, joined by semicolons; empty for any study
    Column("text", Text, nullable=False),  # empty where no usual report is to be written
)

cases = Table(
    "cases",
    metadata,
    Column("id", String, primary_key=True),
    Column("ref", String, nullable=False, unique=True),  # random; it stands in addresses, since an id may name someone
    Column("patient", String, nullable=False, index=True),
    Column("split", String),  # the publisher's
    Column("header", JSON, nullable=False),  # pairs of a keyword group and a term
    Column("indication", Text, nullable=False, server_default=""),
    Column("comparison", Text, nullable=False, server_default=""),
    Column("issuer", String, nullable=False, server_default=""),  # of the patient's id
    Column("description", Text, nullable=False, server_default=""),
    Column("stacks", JSON, nullable=False, server_default="[]"),
    Column("rejected", JSON, nullable=False, server_default="[]"),  # SOP Instance UIDs
    Column("home", String, nullable=False, server_default=""),  # the workspace's folder when its images were recorded
    Column("date", Date),
)

images = Table(
    "images",
    metadata,
    Column("case_id", ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("path", String, nullable=False),  # absolute; relative to the workspace for an image that it keeps
    Column("frame", Integer),  # counted from 1; null where the view is the whole file
    Column("digest", String, nullable=False),  # SHA-256 of the file, and the frame
    Column("uids", JSON(none_as_null=True)),  # study, series, instance and SOP class; null unless it is DICOM
    Column("stamp", String),  # the file's size and times; null before 0004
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
    Column("findings", JSON(none_as_null=True)),  # as signed or imported; null where they are to be read from the text
    Column("feedback", JSON(none_as_null=True)),  # the answers that went with it; before 0003 they are its review's
    sqlite_autoincrement=True,  # a model version records the last id that it saw
)

# Append-only: how a report that was signed on the page came about.
reviews = Table(
    "reviews",
    metadata,
    Column("report_id", ForeignKey("reports.id", ondelete="CASCADE"), primary_key=True),
    Column("answers", JSON, nullable=False),
    Column("model", Integer, nullable=False),  # 0 before there was any
    Column("draft", Text, nullable=False),  # empty where the text began with none
    Column("unchosen", JSON, nullable=False),  # the other drafts, in rows that 0.2.0 stored
    Column("acknowledged", JSON, nullable=False),  # the keywords that rested on a prediction, and any conflicts
    Column("kept", Float),  # the share of the draft's words
    Column("seconds", Float, nullable=False),
)

# Append-only: every change of an answer.
answers = Table(
    "answers",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("case_id", ForeignKey("cases.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("keyword", String, nullable=False),
    Column("reply", String),  # null where the answer was taken back
    Column("qualifiers", JSON, nullable=False),
    Column("reviewer", String, nullable=False),
    Column("created", DateTime, nullable=False, server_default=func.now()),  # UTC
    sqlite_autoincrement=True,
)

# What is under way on a case.
work = Table(
    "work",
    metadata,
    Column("case_id", ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
    Column("saves", Integer, nullable=False, server_default="0"),
    Column("content", JSON(none_as_null=True)),  # null where nothing has changed since the latest report
    Column("holder", String, index=True),
    Column("held_until", Float),  # seconds since 1970
    Column("skipped_by", JSON, nullable=False, server_default="[]"),
    Column("author", String),  # who last saved it from a review; null where only curators or an import did
    Index("ix_work_skipped", "case_id", sqlite_where=SKIPPED),
)

# A case gets a new number here whenever it or its images, reports or answers change, so that readers can catch up.
changes = Table(
    "changes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("case_id", ForeignKey("cases.id", ondelete="CASCADE"), nullable=False, unique=True),
    sqlite_autoincrement=True,
)

reviewers = Table(
    "reviewers",
    metadata,
    Column("name", String, primary_key=True),
    Column("token_digest", String, unique=True),  # SHA-256; null once it is revoked
)
