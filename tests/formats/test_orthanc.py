"""A round trip through a real archive. This Orthanc cannot bind to one address, so it gets a network of its own."""

import json
from pathlib import Path

import pydicom
import pytest
from formats.dicom_files import lacking, program, validation_errors, write
from formats.structured_reports import listed, referenced_images, report_text
from private_network import served_privately

from evidraft import Workspace

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
URL = "http://127.0.0.1:8042/dicom-web"
CLIENT = f"import sys, pydicom, dicomweb_client; client = dicomweb_client.DICOMwebClient('{URL}');"
STORE = CLIENT + "client.store_instances([pydicom.dcmread(name) for name in sys.argv[1:]])"
FETCH = f"""{CLIENT}
for found in client.search_for_instances("2.25.1", search_filters={{"Modality": "SR"}}):
    report = client.retrieve_instance("2.25.1", found["0020000E"]["Value"][0], found["00080018"]["Value"][0])
    report.save_as(f"{{sys.argv[1]}}/back-{{report.SOPInstanceUID}}.dcm")
"""


@pytest.fixture
def beside_orthanc(tmp_path):
    """Starts Orthanc, and gives a function that runs Python in its network, which has only a loopback interface."""
    if not PLUGIN.exists():
        lacking("Orthanc's DICOMweb plugin")
    settings = {
        **dict.fromkeys(("StorageDirectory", "IndexDirectory"), str(tmp_path / "orthanc")),
        **dict.fromkeys(("RemoteAccessAllowed", "AuthenticationEnabled", "DicomServerEnabled"), False),
        "Plugins": [str(PLUGIN)],
        "DicomWeb": {"Enable": True, "Root": "/dicom-web/"},
    }
    (tmp_path / "orthanc.json").write_text(json.dumps(settings))
    with served_privately([program("Orthanc"), "orthanc.json"], tmp_path, "Orthanc has started") as served:
        yield served.run


def test_import_sign_store_and_read_back(beside_orthanc, tmp_path):
    header = {"Modality": "CT", "SpecificCharacterSet": "ISO_IR 144", "PatientName": "Тест^Пациент"}
    files = [
        write(tmp_path / f"{n}.dcm", InstanceNumber=n, syntax=pydicom.uid.JPEG2000Lossless, **header) for n in (1, 2)
    ]
    beside_orthanc("-c", STORE, *files, write(tmp_path / "other.dcm", StudyInstanceUID="2.25.2", PatientID="P2"))
    folder = tmp_path / "workspace"
    assert beside_orthanc("-m", "evidraft", "import", folder, URL, "--filter", "PatientID=P1").startswith("1 added")
    signed = Workspace(folder).sign("2.25.1", "Nodule ≥ 5 mm.", "試験^読影医")
    assert (signed.patient, signed.header) == ("P1", (("modality", "CT"),))

    def exported():
        sent = beside_orthanc("-m", "evidraft", "export", folder, "--format", "dicom-sr", "--out", URL)
        assert sent.startswith("1 signed")
        beside_orthanc("-c", FETCH, tmp_path)
        return sorted(map(pydicom.dcmread, tmp_path.glob("back-*")), key=lambda report: report.InstanceNumber)

    exported()
    [report] = exported()  # the second makes no second document
    assert (report_text(report), report.PatientName) == ("Nodule ≥ 5 mm.", "Тест^Пациент")
    assert report.VerifyingObserverSequence[0].VerifyingObserverName == "試験^読影医"
    linked = [image.ReferencedSOPInstanceUID for image in referenced_images(report)]
    assert linked == [pydicom.dcmread(file).SOPInstanceUID for file in files]
    Workspace(folder).sign("2.25.1", "No nodule.", "試験^読影医")
    _, amendment = exported()
    assert listed(amendment, "PredecessorDocumentsSequence") == [report.SOPInstanceUID]
    assert validation_errors(report.filename) == validation_errors(amendment.filename) == []
    assert beside_orthanc("-m", "evidraft", "import", folder, URL).startswith(
        "1 added, 0 updated, 1 unchanged, 2 without"
    )
