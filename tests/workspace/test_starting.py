"""Verbs that need no model start quickly because of what they leave unimported."""

import subprocess
import sys

from PIL import Image

from evidraft import Case, Workspace

SCRIPT = """
import sys, evidraft.cli
workspace = evidraft.Workspace("workspace")
workspace.import_cases("cases.csv")
workspace.rename_keyword("mass", "tumour")
for form in ("csv", "jsonl", "fhir"):
    workspace.export(form, form)
workspace.versions(), workspace.reviewers().add("one"), workspace.back_up("copy")
print({"alembic", "numpy", "openpyxl", "pydicom", "torch"} & sys.modules.keys())
workspace.export("dicom-sr", "reports")
print("torch" in sys.modules)
"""


def test_verbs_without_a_model_import_only_the_libraries_that_they_use(tmp_path, table):
    Workspace(tmp_path / "workspace").import_cases(Case("a", keywords=("mass",), caption="A mass."))
    table(("id", "caption"), ("b", "Text."))
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "set()\nFalse\n", done.stderr


def test_a_command_that_encodes_an_image_ends_with_nothing_on_standard_error(own_trained, tmp_path):
    Image.radial_gradient("L").save(tmp_path / "new.png")
    command = [sys.executable, "-m", "evidraft", "draft", own_trained.path, tmp_path / "new.png", "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_importing_evidraft_sets_no_warning_filter():
    script = """
import warnings, torch, pydicom, scipy.sparse, sklearn.metrics, transformers
def own():
    return [f for f in warnings.filters if any(word in str(f) for word in ("pydicom", "Bomb", "CSR", "zero-element"))]
before = own()
import evidraft.images.dicom, evidraft.images.pixels, evidraft.workspace.review.desk
print(own() == before)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "True\n"
