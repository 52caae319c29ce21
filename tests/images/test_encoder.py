import socket
import subprocess
import sys
from importlib.util import find_spec

import pytest
import torch
from PIL import Image
from transformers import BitImageProcessorPil, ResNetConfig, ResNetModel

from evidraft.device import tuned_for_inference
from evidraft.errors import EncoderError
from evidraft.images.encoder import Encoder, EncoderId
from evidraft.images.extraction import Extractor
from evidraft.images.pixels import read_image


def save_resnet(folder, seed):
    torch.manual_seed(seed)
    ResNetModel(ResNetConfig(embedding_size=8, hidden_sizes=[8, 16, 24, 32], depths=[1] * 4)).save_pretrained(folder)
    BitImageProcessorPil(crop_size={"height": 128, "width": 128}).save_pretrained(folder)


def test_a_downloaded_encoder_records_its_commit_and_needs_no_network(trained, phantoms, quick_settings, monkeypatch):
    attempts = []
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: attempts.append(address))
    identity = EncoderId.from_name(quick_settings.encoder)
    encoder = Encoder(identity)
    [features] = encoder.encode([encoder.resize(read_image(phantoms[0].images[0]))])
    assert (len(identity.revision), features.grid.shape, attempts) == (40, (16, 384), [])


def test_a_convolutional_encoder_in_a_folder_works_until_its_weights_change(tmp_path, phantoms):
    save_resnet(tmp_path / "encoder", seed=0)
    identity = EncoderId.from_name(str(tmp_path / "encoder"))
    [features] = Extractor([identity], tmp_path / "features.sqlite").features(phantoms[0].images)
    assert (features.summary.shape, features.texture.shape, features.grid.shape) == ((64,), (40,), (16, 32))
    save_resnet(tmp_path / "encoder", seed=1)
    with pytest.raises(EncoderError, match="has changed since training"):
        Extractor([identity], tmp_path / "features.sqlite").features(phantoms[0].images)


def test_a_timm_encoder_works_or_names_the_extra_that_it_needs():
    encoder, picture = Encoder(EncoderId.from_name("timm/resnet18.a1_in1k")), Image.linear_gradient("L").convert("RGB")
    if find_spec("timm"):
        [features] = encoder.encode([encoder.resize(picture)])
        assert (features.summary.shape, features.texture.shape, features.grid.shape) == ((1024,), (384,), (16, 512))
    else:
        with pytest.raises(EncoderError, match="the extra 'timm'"):
            encoder.resize(picture)


def test_a_folder_without_weights_is_named(tmp_path):
    with pytest.raises(EncoderError, match="holds no encoder weights"):
        EncoderId.from_name(str(tmp_path))


def test_tuning_changes_no_result():
    torch.manual_seed(0)
    network, x = torch.nn.Sequential(torch.nn.Linear(8, 5), torch.nn.Linear(5, 3, bias=False)), torch.randn(8, 4, 2)
    with torch.no_grad():
        before = network(x.permute(2, 1, 0))
        torch.testing.assert_close(tuned_for_inference(network)(x.permute(2, 1, 0)), before)


def test_a_mirrors_wait_of_decades_is_cut_to_what_the_hub_client_can_count(monkeypatch):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1500000000")
    program = "import evidraft, huggingface_hub.constants as hub; print(hub.HF_HUB_ETAG_TIMEOUT)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "86400\n"
