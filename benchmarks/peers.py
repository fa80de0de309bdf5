"""Other tools, run as their own users would."""

import pandas as pd
import torch
import transformers


class Detoxify:
    """Its model, in batches sorted by length, with its outputs under our names."""

    NAMES = ("toxicity", "severe_toxicity", "profanity", "threat", "insult", "identity_attack")

    def __init__(self, batch_size: int = 16) -> None:
        transformers.logging.set_verbosity_error()
        name, self._batch_size = "unitary/toxic-bert", batch_size
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self._model = transformers.AutoModelForSequenceClassification.from_pretrained(name).eval()

    @torch.inference_mode()
    def __call__(self, texts: pd.Series) -> pd.DataFrame:
        lengths = texts.map(lambda text: len(self._tokenizer.tokenize(text)))
        ordered, scores = texts[lengths.sort_values().index], []
        for at in range(0, len(ordered), self._batch_size):
            batch = ordered.iloc[at : at + self._batch_size].tolist()
            inputs = self._tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
            scores.append(self._model(**inputs).logits.sigmoid())
        return pd.DataFrame(torch.cat(scores).numpy(), ordered.index, self.NAMES).loc[texts.index]
