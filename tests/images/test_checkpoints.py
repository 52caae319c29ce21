"""Each layout of checkpoint, tiny and with random weights, and a hub that serves them."""

import json
import shutil
from fnmatch import fnmatch
from fractions import Fraction
from importlib.util import find_spec

import huggingface_hub
import pytest
import torch
import transformers as hf
from PIL import Image
from safetensors.torch import load_file, save_file

from evidraft.errors import EncoderError
from evidraft.images.encoder import Encoder, EncoderId

SIZE = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
VISION = SIZE | {"image_size": 32, "patch_size": 8, "initializer_range": 0.3}
TEXT = SIZE | {"vocab_size": 20, "num_key_value_heads": 2, "head_dim": 8}
SCALE = {"image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.3, 0.4]}
PICTURE = Image.effect_mandelbrot((32, 32), (-2, -1, 1, 1), 30).convert("RGB")
COMMIT = "c" * 40


def gemma3():
    config = hf.Gemma3Config(text_config=TEXT, vision_config=VISION | {"vision_use_head": False}, mm_tokens_per_image=4)
    model = hf.Gemma3ForConditionalGeneration(config)
    return model, model.model.vision_tower


def llava():
    config = hf.LlavaConfig(vision_config=hf.CLIPVisionConfig(**VISION), text_config=hf.LlamaConfig(**TEXT))
    model = hf.LlavaForConditionalGeneration(config)
    return model, model.model.vision_tower


def dual_vit(vision=hf.ViTConfig):
    config = hf.VisionTextDualEncoderConfig.from_vision_text_configs(vision(**VISION), hf.BertConfig(**TEXT))
    model = hf.VisionTextDualEncoderModel(config)
    return model, model.vision_model


def dual_clip():
    return dual_vit(hf.CLIPVisionConfig)


def clip():
    model = hf.CLIPModel(hf.CLIPConfig(text_config=TEXT, vision_config=VISION))
    return model, model.vision_model


def classifier():
    model = hf.ViTForImageClassification(hf.ViTConfig(**VISION))
    return model, model.vit


def saved(build, folder, **options):
    """Gives the image tower."""
    torch.manual_seed(0)
    model, tower = build()
    model.eval().save_pretrained(folder, **options)
    (folder / "preprocessor_config.json").write_text(json.dumps(SCALE | {"size": {"height": 32, "width": 32}}))
    return tower


def rewrite(folder, change):
    save_file(change(load_file(folder / "model.safetensors")), folder / "rewritten")
    (folder / "rewritten").replace(folder / "model.safetensors")


def encoded(name):
    """The picture's features, and its pixels as the tower should get them."""
    encoder = Encoder(name if isinstance(name, EncoderId) else EncoderId.from_name(str(name)))
    resized = encoder.resize(PICTURE)
    mean, std = (torch.tensor(own).view(3, 1, 1) for own in SCALE.values())
    return encoder.encode([resized])[0], (resized[None] / 255 - mean) / std


def assert_near(found, expected):
    torch.testing.assert_close(found.float(), expected.detach(), rtol=0.005, atol=1e-4)  # features are bfloat16


def assert_is_tower(name, tower):
    features, pixels = encoded(name)
    output = tower(pixel_values=pixels, output_hidden_states=True)
    patches, pooled = output.last_hidden_state[0, -16:], output.pooler_output
    assert_near(features.grid, patches)
    assert_near(features.summary, torch.cat([patches.mean(0), *(() if pooled is None else pooled)]))
    assert_near(features.texture, torch.cat([output.hidden_states[at][0, -16:].mean(0) for at in (2, 3)]))


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    monkeypatch.setattr("evidraft.images.encoder.fastest_precision", lambda device: torch.float32)


@pytest.mark.parametrize("build", [gemma3, llava, dual_vit, dual_clip, clip, classifier])
@pytest.mark.parametrize("options", [{}, {"save_original_format": False}, {"max_shard_size": "20KB"}], ids=str)
def test_the_features_are_those_of_the_models_own_tower(build, options, tmp_path):
    assert_is_tower(tmp_path, saved(build, tmp_path, **options))


@pytest.mark.parametrize(
    ("build", "part"), [(gemma3, "vision_tower"), (llava, "vision_tower"), (dual_clip, "vision_model")]
)
def test_so_they_are_under_the_names_that_published_checkpoints_have(build, part, tmp_path):
    tower = saved(build, tmp_path)
    rewrite(tmp_path, lambda own: {name.replace(f"{part}.", f"{part}.vision_model."): own[name] for name in own})
    assert_is_tower(tmp_path, tower)


@pytest.mark.parametrize("build", [gemma3, llava, dual_vit, clip, classifier])
@pytest.mark.parametrize("damage", [lambda weight: None, lambda weight: weight[:1].clone()], ids=["gone", "misshapen"])
def test_one_missing_weight_is_refused(build, damage, tmp_path):
    saved(build, tmp_path)

    def damaged(weights):
        name = next(name for name in weights if "patch_embedding" in name and name.endswith("weight"))
        return {name: own for name, own in (weights | {name: damage(weights[name])}).items() if own is not None}

    rewrite(tmp_path, damaged)
    with pytest.raises(EncoderError, match=r"lacks 1 of its image tower's weights.*patch_embedding"):
        encoded(tmp_path)


def test_a_quantised_tower_is_refused(tmp_path):
    saved(gemma3, tmp_path)
    rewrite(tmp_path, lambda own: {name: own[name].to(torch.int8) if "fc1" in name else own[name] for name in own})
    with pytest.raises(EncoderError, match="quantised"):
        encoded(tmp_path)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "preprocessor_config.json"])
def test_a_file_that_is_cut_short_is_an_error_for_the_user(name, tmp_path):
    saved(llava, tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:40])
    with pytest.raises(EncoderError, match=name):
        encoded(tmp_path)


def test_what_an_earlier_release_made_with_random_weights_is_not_used_again(tmp_path):
    saved(llava, tmp_path)
    now = EncoderId.from_name(str(tmp_path))
    earlier = EncoderId(now.name, now.revision.removesuffix(":vision_tower"))
    assert earlier != now  # so its cached features are not found
    with pytest.raises(EncoderError, match="run `evidraft train` again"):
        encoded(earlier)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A published model's folder, and its place in the cache. Only the transfer between them is made up."""
    published, home = tmp_path / "published", tmp_path / "cache" / "models--some--model"
    cached, download = home / "snapshots" / COMMIT, huggingface_hub.snapshot_download
    for folder in (published, cached, home / "refs"):
        folder.mkdir(parents=True)
    (home / "refs" / "main").write_text(COMMIT)

    def transfer(name, local_files_only=False, **options):
        for file in () if local_files_only else published.iterdir():
            if any(fnmatch(file.name, pattern) for pattern in options["allow_patterns"]):
                shutil.copy(file, cached)
        return download(name, cache_dir=home.parent, local_files_only=True, **options)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", transfer)
    return published, cached


@pytest.mark.parametrize("lacking", ["config.json", "preprocessor_config.json", "*.json", "model-00002-*", "*"])
def test_what_a_partly_cached_model_lacks_is_fetched(lacking, hub):
    published, cached = hub
    tower = saved(classifier, published, max_shard_size="20KB")
    shutil.copytree(published, cached, ignore=shutil.ignore_patterns(lacking), dirs_exist_ok=True)
    assert_is_tower("some/model", tower)


def test_a_file_that_cannot_be_fetched_is_named(hub):
    saved(classifier, hub[1])
    (hub[1] / "config.json").unlink()
    with pytest.raises(EncoderError, match=r"some/model lacks config\.json, which cannot be downloaded"):
        encoded("some/model")


def test_of_a_language_model_only_the_files_with_its_tower_are_fetched(hub):
    published, cached = hub
    assert_is_tower("some/model", saved(gemma3, published, max_shard_size="20KB"))
    files = json.loads((published / "model.safetensors.index.json").read_text())["weight_map"]
    needed = {file for name, file in files.items() if name.startswith("vision_tower.")}
    assert {file.name for file in cached.glob("*.safetensors")} == needed < set(files.values())


TIMM_TOWER = {  # as BiomedCLIP has it, but small
    "timm_model_name": "vit_base_patch16_224",
    "timm_model_pretrained": False,
    "timm_pool": "",
    "timm_proj": "linear",
    "image_size": 32,
    "timm_model_kwargs": {"img_size": 32, "patch_size": 8, "embed_dim": 16, "depth": 4, "num_heads": 2},
}
OWN_TOWER = {"image_size": 32, "patch_size": 8, "width": 16, "head_width": 8, "layers": 4}
with_open_clip = pytest.mark.skipif(not find_spec("open_clip"), reason="needs the extra 'open-clip'")


def saved_open_clip(folder, vision, weights, file="open_clip_pytorch_model.bin"):
    model = {"embed_dim": 8, "vision_cfg": vision, "text_cfg": {"hf_model_name": "never/fetched"}}
    scale = {"mean": SCALE["image_mean"], "std": SCALE["image_std"]}
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": model, "preprocess_cfg": scale}))
    (torch.save if file.endswith(".bin") else save_file)(weights, folder / file)


def open_clip_model(vision):
    import open_clip

    torch.manual_seed(0)
    return open_clip.CustomTextCLIP(8, vision, {"vocab_size": 20, "width": 16, "heads": 2, "layers": 1}).eval()


@with_open_clip
@pytest.mark.parametrize("vision", [TIMM_TOWER, OWN_TOWER], ids=["timm", "own"])
@pytest.mark.parametrize("file", ["open_clip_pytorch_model.bin", "open_clip_model.safetensors"])
def test_open_clips_features_are_those_of_its_own_tower(vision, file, hub):
    model = open_clip_model(vision)
    saved_open_clip(hub[0], vision, model.state_dict(), file)
    features, pixels = encoded("some/model")
    assert_near(features.summary[16:], model.encode_image(pixels)[0])
    model.visual.output_tokens = True
    tokens = model.visual.trunk.forward_features(pixels) if vision is TIMM_TOWER else model.visual(pixels)[1]
    assert_near(features.grid, tokens[0, -16:])


@with_open_clip
def test_one_missing_weight_of_open_clip_is_refused(tmp_path):
    weights = open_clip_model(TIMM_TOWER).state_dict()
    del weights["visual.trunk.pos_embed"]
    saved_open_clip(tmp_path, TIMM_TOWER, weights)
    with pytest.raises(EncoderError, match=r"lacks 1 of its image tower's weights.*pos_embed"):
        encoded(tmp_path)


@pytest.mark.skipif(bool(find_spec("open_clip")), reason="the extra is installed")
def test_open_clips_layout_is_fetched_and_names_the_extra_that_it_needs(hub):
    saved_open_clip(hub[0], TIMM_TOWER, {"visual.head.proj.weight": torch.ones(8, 16)})
    assert EncoderId.from_name("some/model").revision == f"{COMMIT}:visual"
    with pytest.raises(EncoderError, match="the extra 'open-clip'"):
        encoded("some/model")


def test_a_pickle_with_more_than_tensors_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    saved_open_clip(tmp_path, TIMM_TOWER, {"visual.head.proj.weight": Fraction(1, 2)})
    with pytest.raises(EncoderError, match="holds more than tensors"):
        encoded(tmp_path)
