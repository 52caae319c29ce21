"""The real classes of each family of captioners, tiny and with random weights, and inputs for two cases."""

import torch
import transformers as hf
from archives import chest_reports

from evidraft.drafting.pretrained.request import INSTRUCTION
from evidraft.experiments.poster.parts import reduced_tokenizer

WIDTH, SIDE, CASES = 16, 16, 2
SIZE = {"hidden_size": WIDTH, "intermediate_size": 2 * WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2}
SIZE["initializer_range"] = 0.5  # or else every text is about as likely as any other
VISION = SIZE | {"image_size": SIDE, "patch_size": 8}


def _text(tokenizer):
    ends = dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"], tokenizer.eos_token_id)
    return SIZE | ends | {"vocab_size": len(tokenizer), "num_key_value_heads": 2}


def _pixels(*images):
    return torch.randn(CASES, *images, 3, SIDE, SIDE)


def _prompts(tokenizer, image_tokens):
    """The second is shorter, and padded."""
    texts = ["<image>" * image_tokens + text for text in (" the scan of the chest shows", " it shows")]
    return dict(tokenizer(texts, padding=True, padding_side="left", return_tensors="pt"))


def vit_gpt2(tokenizer):
    decoder = hf.GPT2Config(**_text(tokenizer))
    config = hf.VisionEncoderDecoderConfig.from_encoder_decoder_configs(hf.ViTConfig(**VISION), decoder)
    config.decoder_start_token_id = config.pad_token_id = tokenizer.eos_token_id
    return hf.VisionEncoderDecoderModel(config), {"pixel_values": _pixels()}


def instruct_blip(tokenizer, language=None):
    config = hf.InstructBlipConfig(
        vision_config=VISION,
        qformer_config=SIZE | {"vocab_size": 10},
        text_config=language or _text(tokenizer) | {"model_type": "llama"},
        num_query_tokens=2,
        image_token_index=tokenizer.convert_tokens_to_ids("<image>"),
    )
    inputs = {"pixel_values": _pixels(), "qformer_input_ids": torch.randint(10, (CASES, 3))}
    return hf.InstructBlipForConditionalGeneration(config), _prompts(tokenizer, 2) | inputs


def instruct_blip_t5(tokenizer):
    end = tokenizer.eos_token_id
    size = {"d_model": WIDTH, "d_ff": WIDTH, "d_kv": 8, "num_layers": 1, "num_heads": 2, "vocab_size": len(tokenizer)}
    ends = {"eos_token_id": end, "pad_token_id": end, "decoder_start_token_id": end}
    return instruct_blip(tokenizer, size | ends | {"model_type": "t5"})


def idefics(tokenizer):
    vision = {name: value for name, value in VISION.items() if name != "hidden_size"} | {"embed_dim": WIDTH}
    config = hf.IdeficsConfig(**_text(tokenizer), vision_config=vision, alpha_initializer="ones")
    inputs = _prompts(tokenizer, 1)
    seen = inputs["attention_mask"][..., None].repeat(1, 1, 2)
    return hf.IdeficsForVisionText2Text(config), inputs | {"pixel_values": _pixels(2), "image_attention_mask": seen}


def smol_vlm(tokenizer):
    config = hf.SmolVLMConfig(
        text_config=_text(tokenizer) | {"model_type": "llama"},
        vision_config=VISION,
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=tokenizer.eos_token_id,
    )
    return hf.SmolVLMForConditionalGeneration(config), _prompts(tokenizer, 1) | {"pixel_values": _pixels(1)}


def gemma3(tokenizer):
    image = tokenizer.convert_tokens_to_ids("<image>")
    windows = {"sliding_window": 4, "layer_types": ["sliding_attention", "full_attention"], "head_dim": 8}
    config = hf.Gemma3Config(
        text_config=_text(tokenizer) | windows, vision_config=VISION, mm_tokens_per_image=4, image_token_index=image
    )
    inputs = _prompts(tokenizer, 4)
    inputs |= {"pixel_values": _pixels(), "token_type_ids": (inputs["input_ids"] == image).long()}
    return hf.Gemma3ForConditionalGeneration(config), inputs


FAMILIES = (vit_gpt2, instruct_blip, instruct_blip_t5, idefics, smol_vlm, gemma3)


def saved_writer(folder):
    """A tiny random language model in a folder, as a user's own would be."""
    tokenizer, _ = reduced_tokenizer("distilbert/distilgpt2", [INSTRUCTION, *(t for t, _ in chest_reports(100))])
    torch.manual_seed(0)
    hf.GPT2LMHeadModel(hf.GPT2Config(**_text(tokenizer))).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
