"""`predict` and the exports, against other ways to run the same encoder on Guest's test texts.

python benchmarks/prediction.py GUEST_FOLDER MODEL_TRAINED_ON_IT

For timing, each text is cut to one window, so that all read the same tokens.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers
from huggingface_hub import hf_hub_download
from sentence_transformers import SentenceTransformer
from timing import best_seconds, in_one_window, quiet, seconds, split_texts

import annobert
from annobert.inference.model import predictor_of

PUBLISHED_ONNX = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


def pipeline_seconds(settings: annobert.Settings, texts: list[str]) -> tuple[int, float]:
    classify = transformers.pipeline("text-classification", settings.encoder, device="cpu")

    def run(some: list[str], size: int) -> float:
        options = {"batch_size": size, "truncation": True, "max_length": settings.max_tokens}
        return seconds(lambda: classify(some, **options))

    run(texts[:20], 4)
    size = min((1, 2, 4, 8, 32), key=lambda size: run(texts[::8], size))
    return size, min(run(texts, size) for _ in range(2))


def sentence_transformers_seconds(settings: annobert.Settings, texts: list[str]) -> dict:
    """Its own ONNX back end needs a transformers older than ours, so this swaps the graph in."""
    model = SentenceTransformer(settings.encoder, device="cpu")
    model.max_seq_length = settings.max_tokens
    times = {"sentence-transformers": best_seconds(lambda: model.encode(texts), 2)}
    session, calls = onnxruntime.InferenceSession(hf_hub_download(*PUBLISHED_ONNX)), []

    def forward(**inputs):
        calls.append(1)
        feed = {one.name: inputs[one.name].numpy() for one in session.get_inputs()}
        states = torch.from_numpy(session.run(None, feed)[0])
        return transformers.modeling_outputs.BaseModelOutput(last_hidden_state=states)

    model[0].auto_model.forward = forward
    times["sentence-transformers, ONNX"] = best_seconds(lambda: model.encode(texts), 2)
    assert calls, "The graph was never run."
    return times


def with_800_annotators(model: annobert.Model) -> annobert.Model:
    """Its own annotators many times over, which cost as much as different ones."""
    predictor = predictor_of(model)
    (jurors,) = predictor.backend.jurors
    table = np.resize(jurors.table, (800, jurors.table.shape[1]))
    changes = {"annotators": tuple(map(str, range(800))), "groups": {}}
    backend = replace(predictor.backend, jurors=(replace(jurors, table=table),))
    manifest = predictor.manifest.model_copy(update=changes)
    return annobert.Model(replace(predictor, manifest=manifest, backend=backend))


def main(guest: str, folder: str) -> None:
    transformers.logging.set_verbosity_error()
    data, model = annobert.read(guest), annobert.load(folder, device="cpu")
    texts = in_one_window(split_texts(data, "test"), model)
    size, pipeline = pipeline_seconds(model.settings, texts)
    print(f"pipeline, batches of {size}: {len(texts) / pipeline:.0f} texts a second")
    for name, taken in sentence_transformers_seconds(model.settings, texts).items():
        print(f"{name}: ratio {pipeline / taken:.2f}")
    with tempfile.TemporaryDirectory() as scratch:
        ours = {
            "predict": model,
            "export": annobert.export(model, Path(scratch) / "exact"),
            "export --int8": annobert.export(model, Path(scratch) / "int8", int8=True),
            "export --int8 --small": annobert.export(
                model,
                Path(scratch) / "small",
                int8=True,
                small=True,
                texts=split_texts(data, "train"),
            ),
        }
        for export in sorted(Path(scratch).iterdir()):
            size = sum(path.stat().st_size for path in export.rglob("*"))
            print(f"{export.name}: {size / 1e6:.1f} MB")
    for name, one in ours.items():
        taken = best_seconds(lambda one=one: one.predict(texts), 2)
        result = annobert.evaluate(one, data, baselines=False)
        scores = ", ".join(f"{key} {result[key]:.3f}" for key in ("macro_f1", "average_precision"))
        print(f"{name}: ratio {pipeline / taken:.2f}, {scores}")

    crowd = with_800_annotators(model)
    one, everyone = (
        best_seconds(lambda who=who: crowd.predict(texts[::2], who), 2)
        for who in (["0"], crowd.annotators)
    )
    print(f"800 annotators against one: {everyone / one:.2f}")


if __name__ == "__main__":
    quiet()
    main(*sys.argv[1:])
