"""Soft labels from Detoxify's model, kept on disk in shards so that a stopped run carries on."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from scipy.special import expit
from tqdm import tqdm
from transformers import AutoModelForSequenceClassification, AutoTokenizer

TEACHER = "unitary/toxic-bert"
REVISION = "4d6c22e74ba2fdd26bc4f7238f50766b045a0d94"
# Its outputs in order, under our names.
QUESTIONS = ["toxicity", "severe_toxicity", "profanity", "threat", "insult", "identity_attack"]
_TEXTS_IN_A_SHARD = 2000
_TEXTS_IN_A_BATCH = 12
_MOST_TOKENS = 96


def soft_labels(texts: pd.Series, work: Path) -> pd.DataFrame:
    """The teacher's probability for each of its questions, a row for each text."""
    shards = work / "teacher"
    shards.mkdir(parents=True, exist_ok=True)
    missing = texts[~texts.isin(_stored(shards).index)].drop_duplicates()
    if len(missing):
        _label(missing.tolist(), _int8_graph(work), shards)
    return _stored(shards).loc[texts].set_axis(texts.index)


def _stored(shards: Path) -> pd.DataFrame:
    tables = [pd.read_parquet(path) for path in sorted(shards.glob("*.parquet"))]
    return pd.concat(tables) if tables else pd.DataFrame(columns=QUESTIONS)


def _label(texts: list[str], graph: Path, shards: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(TEACHER, revision=REVISION)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)

    def logits(batch: dict) -> np.ndarray:
        return session.run(None, {name: batch[name] for name in ("input_ids", "attention_mask")})[0]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for start in tqdm(range(0, len(texts), _TEXTS_IN_A_SHARD), "Teacher", mininterval=30):
            shard = texts[start : start + _TEXTS_IN_A_SHARD]
            shard.sort(key=lambda text: len(tokenizer.tokenize(text)))
            batches = [
                tokenizer(
                    shard[at : at + _TEXTS_IN_A_BATCH],
                    padding=True,
                    truncation=True,
                    max_length=_MOST_TOKENS,
                    return_tensors="np",
                )
                for at in range(0, len(shard), _TEXTS_IN_A_BATCH)
            ]
            table = pd.DataFrame(
                expit(np.vstack(list(pool.map(logits, batches)))), shard, QUESTIONS
            )
            table.to_parquet(shards / "draft")
            (shards / "draft").rename(shards / f"{len(list(shards.glob('*.parquet'))):04}.parquet")


def _int8_graph(work: Path) -> Path:
    """About twice as fast as the model itself, on a CPU without bf16."""
    import torch
    from onnxruntime.quantization import quantize_dynamic

    path = work / "teacher.onnx"
    if not path.exists():
        model = AutoModelForSequenceClassification.from_pretrained(
            TEACHER, revision=REVISION, attn_implementation="eager"
        )
        example = (torch.full((3, 7), 1000), torch.ones(3, 7, dtype=torch.long).tril(4))
        axes = {0: "texts", 1: "tokens"}
        graph = torch.onnx.export(
            model.eval(),
            example,
            input_names=["input_ids", "attention_mask"],
            dynamic_shapes=(axes, axes),
            dynamo=True,
        ).model_proto
        del graph.graph.value_info[:]
        with tempfile.TemporaryDirectory(dir=work) as scratch:
            draft = Path(scratch) / path.name
            quantize_dynamic(
                graph, draft, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
            )
            draft.rename(path)
    return path
