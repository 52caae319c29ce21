"""What DMMCS gains and costs on pretrained models, on synthetic reports and images: python benchmarks/guided.py"""

import random
import re
import time
from statistics import median

import torch
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText, AutoProcessor, AutoTokenizer

from evidraft import DMMCS
from evidraft.demo.phantom import draw_phantom
from evidraft.demo.reports import KEYWORDS, choose_findings, write_report
from evidraft.keywords.lexicon import Lexicon
from evidraft.keywords.mentions import stated_keywords
from evidraft.keywords.vocabulary import Vocabulary

VOCABULARY = Vocabulary(KEYWORDS)


def tags_stated(name, guide, tokenizer, model, prompt_for, cases, **options):
    for guided in (False, True):
        stated, texts = 0, []
        for number, findings in enumerate(cases):
            inputs = prompt_for(number, findings)
            processors = [guide.logits_processor(tokenizer, [list(findings)])] if guided else []
            output = model.generate(**inputs, max_new_tokens=32, logits_processor=processors, **options)
            texts.append(tokenizer.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True))
            stated += len(stated_keywords(texts[-1], Lexicon(VOCABULARY)) & set(map(VOCABULARY.index, findings)))
        print(f"{name}, {'with' if guided else 'without'} DMMCS: {stated} of {sum(map(len, cases))} tags")
        for findings, text in list(zip(cases, texts, strict=True))[:4]:
            print("   ", list(findings), re.sub(r"\s+", " ", text))


def overhead(guide, tokenizer, model, inputs, cases):
    def seconds(tags):
        start = time.perf_counter()
        processors = [guide.logits_processor(tokenizer, [tags])] if tags else []
        model.generate(**inputs, num_beams=5, min_new_tokens=32, max_new_tokens=32, logits_processor=processors)
        return time.perf_counter() - start

    ratios = [seconds(list(findings)) / seconds([]) for findings in cases]
    print(f"distilgpt2, 5 beams, 32 tokens: median time with DMMCS is {median(ratios):.3f} of that without")


def main():
    chance = random.Random(0)
    archive = [choose_findings(chance) for _ in range(500)]
    guide = DMMCS.fit([write_report(findings, chance) for findings in archive], [list(own) for own in archive])
    cases = [findings for _ in range(100) if (findings := choose_findings(chance))][:16]

    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    model.generation_config.pad_token_id = tokenizer.eos_token_id
    inputs = tokenizer("Findings: the chest radiograph demonstrates", return_tensors="pt")
    tags_stated("distilgpt2", guide, tokenizer, model, lambda *_: inputs, cases, num_beams=5, no_repeat_ngram_size=3)
    overhead(guide, tokenizer, model, inputs, cases)

    name = "HuggingFaceTB/SmolVLM-256M-Instruct"
    processor = AutoProcessor.from_pretrained(name, do_image_splitting=False)
    model = AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32)
    request = [{"type": "image"}, {"type": "text", "text": "Describe the findings of this chest radiograph."}]
    prompt = processor.apply_chat_template([{"role": "user", "content": request}], add_generation_prompt=True)

    def with_image(number, findings):
        return processor(text=prompt, images=[draw_phantom(findings, number).convert("RGB")], return_tensors="pt")

    tags_stated("SmolVLM-256M", guide, processor.tokenizer, model, with_image, cases[:8], num_beams=3)


if __name__ == "__main__":
    main()
