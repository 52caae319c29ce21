"""Word vectors from a pretrained sentence encoder."""

from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from evidraft.errors import EncoderError
from evidraft.parallel import batches
from evidraft.progress import track


@torch.no_grad()
def embed_words(words: Sequence[str], model_name: str) -> Tensor:
    """[words, width] unit vectors. The model is loaded for this call only, so that it holds no memory afterwards."""
    try:
        tokenizer = AutoTokenizer.from_pretrained(model_name, trust_remote_code=False)
        model = AutoModel.from_pretrained(model_name, use_safetensors=True, trust_remote_code=False).eval()
    except (OSError, ValueError) as error:
        raise EncoderError(f"the word embedding {model_name} cannot be loaded: {str(error).splitlines()[0]}") from None
    sums = [torch.zeros(0, model.config.hidden_size)]
    for batch in track(batches(words, 256), "Embedding words"):
        inputs = tokenizer(list(batch), padding=True, truncation=True, return_tensors="pt")
        sums.append((model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1).float())
    return torch.nn.functional.normalize(torch.cat(sums))
