"""Writes fixture.json: what transformers makes of a prompt with distilgpt2. Needs torch and transformers."""

import json
from pathlib import Path

import torch
import transformers

MODEL = "distilbert/distilgpt2"
PROMPT = "In 1843, the café's naïve owner wrote to her brother that"
TOKENS = 16
# The logits of every so-manieth token of the vocabulary are kept, and the largest.
SPACING = 997


def main() -> None:
    prompt = transformers.AutoTokenizer.from_pretrained(MODEL)(PROMPT).input_ids
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, attn_implementation="eager").double().eval()
    text, steps = list(prompt), []
    for _ in range(TOKENS):
        with torch.no_grad():
            logits = model(torch.tensor([text]), use_cache=False).logits[0, -1]
        text.append(int(logits.argmax()))
        samples = [round(value, 5) for value in logits[::SPACING].tolist()]
        steps.append({"token": text[-1], "largest": round(float(logits.max()), 5), "samples": samples})
    continuation = transformers.AutoTokenizer.from_pretrained(MODEL).decode(text[len(prompt) :])
    head = {"transformers": transformers.__version__, "prompt": PROMPT, "ids": prompt, "continuation": continuation, "spacing": SPACING}
    lines = ",\n".join(json.dumps(step) for step in steps)
    Path(__file__).with_name("fixture.json").write_text(f'{json.dumps(head)[:-1]}, "steps": [\n{lines}\n]}}\n')


if __name__ == "__main__":
    main()
