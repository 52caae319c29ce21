"""A round trip through a real archive. This Orthanc cannot bind to one address, so it gets a network of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pydicom
import pytest
from formats.dicom_files import lacking, program, referenced_images, report_text, validation_errors, write

from evidraft import Workspace

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
URL = "http://127.0.0.1:8042/dicom-web"
CLIENT = f"import sys, pydicom, dicomweb_client; client = dicomweb_client.DICOMwebClient('{URL}');"
STORE = CLIENT + "client.store_instances([pydicom.dcmread(name) for name in sys.argv[1:]])"
FETCH = f"""{CLIENT}
[found] = client.search_for_instances("2.25.1", search_filters={{"Modality": "SR"}})
client.retrieve_instance("2.25.1", found["0020000E"]["Value"][0], found["00080018"]["Value"][0]).save_as(sys.argv[1])
"""


@pytest.fixture
def beside_orthanc(tmp_path):
    """Starts Orthanc, and gives a function that runs Python in its network, which has only a loopback interface."""
    as_root = os.geteuid() == 0
    unshare = [program("unshare"), "--net", *([] if as_root else ["--map-root-user"])]
    if not PLUGIN.exists():
        lacking("Orthanc's DICOMweb plugin")
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        lacking("a network namespace")
    settings = {
        **dict.fromkeys(("StorageDirectory", "IndexDirectory"), str(tmp_path / "orthanc")),
        **dict.fromkeys(("RemoteAccessAllowed", "AuthenticationEnabled", "DicomServerEnabled"), False),
        "Plugins": [str(PLUGIN)],
        "DicomWeb": {"Enable": True, "Root": "/dicom-web/"},
    }
    (tmp_path / "orthanc.json").write_text(json.dumps(settings))
    script = ["sh", "-c", '"$0" link set lo up && exec "$1" orthanc.json', program("ip"), program("Orthanc")]
    log = tmp_path / "orthanc.log"
    with log.open("w") as output, subprocess.Popen([*unshare, *script], cwd=tmp_path, stderr=output) as server:
        enter = [program("nsenter"), f"--target={server.pid}", "--net"]
        enter += [] if as_root else ["--user", "--preserve-credentials"]

        def run(*arguments):
            done = subprocess.run([*enter, sys.executable, *map(str, arguments)], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            return done.stdout

        try:
            deadline = time.monotonic() + 60
            while "Orthanc has started" not in log.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            assert Path(f"/proc/{server.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink()
            yield run
        finally:
            server.kill()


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

    for _ in range(2):  # the second makes no second document
        assert beside_orthanc("-m", "evidraft", "export", folder, "--format", "dicom-sr", "--out", URL).startswith(
            "1 signed"
        )
    beside_orthanc("-c", FETCH, tmp_path / "back.dcm")
    report = pydicom.dcmread(tmp_path / "back.dcm")
    assert (report_text(report), report.PatientName) == ("Nodule ≥ 5 mm.", "Тест^Пациент")
    assert report.VerifyingObserverSequence[0].VerifyingObserverName == "試験^読影医"
    linked = [image.ReferencedSOPInstanceUID for image in referenced_images(report)]
    assert linked == [pydicom.dcmread(file).SOPInstanceUID for file in files]
    assert validation_errors(tmp_path / "back.dcm") == []
    assert beside_orthanc("-m", "evidraft", "import", folder, URL).startswith(
        "1 added, 0 updated, 1 unchanged, 1 without"
    )
