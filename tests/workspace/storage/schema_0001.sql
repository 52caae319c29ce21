-- Synthetic cases, as evidraft 0.1.0 stored them in a workspace at /archive/workspace.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE answers (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	case_id VARCHAR NOT NULL,
	keyword VARCHAR NOT NULL,
	reply VARCHAR,
	qualifiers JSON NOT NULL,
	reviewer VARCHAR NOT NULL,
	created DATETIME DEFAULT CURRENT_TIMESTAMP NOT NULL,
	FOREIGN KEY(case_id) REFERENCES cases (id) ON DELETE CASCADE
);
INSERT INTO "answers" VALUES(1,'reviewed','nodule','yes','["left"]','first','2027-01-02 11:32:05');
INSERT INTO "answers" VALUES(2,'reviewed','effusion','no','[]','first','2027-01-02 11:32:05');
INSERT INTO "answers" VALUES(3,'uploaded.png','effusion','unsure','[]','first','2027-01-02 11:32:05');
CREATE TABLE cases (
	id VARCHAR NOT NULL,
	ref VARCHAR NOT NULL,
	patient VARCHAR NOT NULL,
	split VARCHAR,
	header JSON NOT NULL,
	PRIMARY KEY (id),
	UNIQUE (ref)
);
INSERT INTO "cases" VALUES('imported','3aa56c8ea060d993','p1','test','[]');
INSERT INTO "cases" VALUES('retrieved','a2fd1cd70ab4eade','P1',NULL,'[["modality", "CT"], ["plane", "axial"]]');
INSERT INTO "cases" VALUES('reviewed','2e3ceebad1296c51','p1',NULL,'[]');
INSERT INTO "cases" VALUES('skipped','3b9f3da7d6b0d283','p2',NULL,'[]');
INSERT INTO "cases" VALUES('uploaded.png','a9e493490bcc1449','uploaded.png',NULL,'[]');
CREATE TABLE images (
	case_id VARCHAR NOT NULL,
	position INTEGER NOT NULL,
	path VARCHAR NOT NULL,
	frame INTEGER,
	digest VARCHAR NOT NULL,
	uids JSON,
	PRIMARY KEY (case_id, position),
	FOREIGN KEY(case_id) REFERENCES cases (id) ON DELETE CASCADE
);
INSERT INTO "images" VALUES('imported',0,'/archive/scans/a.png',NULL,'3a93bdcd27d3737317d6f5444c387b6eec2a904819e36b0a6dcdd7a4571cf5f9',NULL);
INSERT INTO "images" VALUES('retrieved',0,'/archive/workspace/dicom/0f8fad5b-d9cb-569f-a165-70867728950e.dcm',NULL,'6a0e060d34a05a4b6ca404f6f852c99af587f1df9ca5eafab6fd4f01f81f354a','{"study": "2.25.1", "series": "2.25.1.1", "instance": "1.2.826.0.1.3680043.8.498.60057974932101540675853383841678981708", "sop_class": "1.2.840.10008.5.1.4.1.1.2"}');
INSERT INTO "images" VALUES('reviewed',0,'/archive/scans/a.png',NULL,'3a93bdcd27d3737317d6f5444c387b6eec2a904819e36b0a6dcdd7a4571cf5f9',NULL);
INSERT INTO "images" VALUES('uploaded.png',0,'/archive/workspace/uploads/lynse0o6/uploaded.png',NULL,'8b40e805ea57190ddca2a6b48d0cde375cd529f4c13e0bc1266717757df59bfb',NULL);
CREATE TABLE keywords (
	id INTEGER NOT NULL,
	"key" VARCHAR NOT NULL,
	name VARCHAR NOT NULL,
	"group" VARCHAR NOT NULL,
	"exclusive" BOOLEAN NOT NULL,
	synonyms JSON NOT NULL,
	implied_by JSON NOT NULL,
	PRIMARY KEY (id),
	UNIQUE ("key")
);
INSERT INTO "keywords" VALUES(2,'effusion','effusion','finding',0,'["fluid"]','[]');
INSERT INTO "keywords" VALUES(3,'mass','mass','finding',0,'["nodule"]','[]');
CREATE TABLE reports (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	case_id VARCHAR NOT NULL,
	caption TEXT,
	keywords JSON,
	reviewer VARCHAR NOT NULL,
	signed DATETIME NOT NULL,
	created DATETIME DEFAULT CURRENT_TIMESTAMP NOT NULL,
	FOREIGN KEY(case_id) REFERENCES cases (id) ON DELETE CASCADE
);
INSERT INTO "reports" VALUES(1,'imported','A nodule.','["nodule"]','','2024-03-31 14:05:00.000000','2027-01-02 11:32:02');
INSERT INTO "reports" VALUES(2,'skipped',NULL,'["effusion"]','','2027-01-02 11:32:02.000000','2027-01-02 11:32:02');
INSERT INTO "reports" VALUES(3,'reviewed','A left nodule.','["nodule"]','first','2027-01-02 11:32:05.000000','2027-01-02 11:32:05');
INSERT INTO "reports" VALUES(4,'reviewed','A left nodule. No effusion.','["nodule"]','first','2027-01-02 11:32:05.000000','2027-01-02 11:32:05');
CREATE TABLE reviewers (
	name VARCHAR NOT NULL,
	token_digest VARCHAR,
	PRIMARY KEY (name),
	UNIQUE (token_digest)
);
INSERT INTO "reviewers" VALUES('first','165d9ab979ec425e6e9754258af4f606bd7f53ec51b8c1480518fc4c57babd9f');
INSERT INTO "reviewers" VALUES('second',NULL);
CREATE TABLE reviews (
	report_id INTEGER NOT NULL,
	answers JSON NOT NULL,
	model INTEGER NOT NULL,
	draft TEXT NOT NULL,
	unchosen JSON NOT NULL,
	acknowledged JSON NOT NULL,
	kept FLOAT,
	seconds FLOAT NOT NULL,
	PRIMARY KEY (report_id),
	FOREIGN KEY(report_id) REFERENCES reports (id) ON DELETE CASCADE
);
INSERT INTO "reviews" VALUES(3,'[{"keyword": "nodule", "reply": "yes", "qualifiers": ["left"]}, {"keyword": "effusion", "reply": "no", "qualifiers": []}]',0,'A left nodule.','[]','[]',1.0,12.0);
INSERT INTO "reviews" VALUES(4,'[{"keyword": "nodule", "reply": "yes", "qualifiers": ["left"]}, {"keyword": "effusion", "reply": "no", "qualifiers": []}]',0,'A left nodule.','[]','[]',1.0,12.0);
CREATE TABLE work (
	case_id VARCHAR NOT NULL,
	saves INTEGER DEFAULT '0' NOT NULL,
	content JSON,
	holder VARCHAR,
	held_until FLOAT,
	skipped_by JSON DEFAULT '[]' NOT NULL,
	PRIMARY KEY (case_id),
	FOREIGN KEY(case_id) REFERENCES cases (id) ON DELETE CASCADE
);
INSERT INTO "work" VALUES('reviewed',2,NULL,NULL,1.79889132533401179319e+09,'[]');
INSERT INTO "work" VALUES('skipped',0,NULL,NULL,NULL,'["first"]');
INSERT INTO "work" VALUES('uploaded.png',1,'{"answers": [{"keyword": "effusion", "reply": "unsure", "qualifiers": []}], "text": "Half writ", "pick": 0, "draft": "", "model": 0, "seconds": 0.0}','first',1.79889132538376975058e+09,'[]');
CREATE INDEX ix_cases_patient ON cases (patient);
CREATE INDEX ix_reports_case_id ON reports (case_id);
CREATE INDEX ix_answers_case_id ON answers (case_id);
CREATE INDEX ix_work_holder ON work (holder);
CREATE TRIGGER reports_stay BEFORE UPDATE ON reports BEGIN SELECT RAISE(ABORT, 'the history is append-only'); END;
CREATE TRIGGER reports_remain BEFORE DELETE ON reports WHEN EXISTS (SELECT 1 FROM cases WHERE id = OLD.case_id) BEGIN SELECT RAISE(ABORT, 'the history is append-only'); END;
CREATE TRIGGER answers_stay BEFORE UPDATE ON answers BEGIN SELECT RAISE(ABORT, 'the history is append-only'); END;
CREATE TRIGGER answers_remain BEFORE DELETE ON answers WHEN EXISTS (SELECT 1 FROM cases WHERE id = OLD.case_id) BEGIN SELECT RAISE(ABORT, 'the history is append-only'); END;
CREATE TRIGGER reviews_stay BEFORE UPDATE ON reviews BEGIN SELECT RAISE(ABORT, 'the history is append-only'); END;
CREATE TRIGGER reviews_remain BEFORE DELETE ON reviews WHEN EXISTS (SELECT 1 FROM reports WHERE id = OLD.report_id) BEGIN SELECT RAISE(ABORT, 'the history is append-only'); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('reports',4);
INSERT INTO "sqlite_sequence" VALUES('answers',3);
COMMIT;
