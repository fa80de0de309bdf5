"""`predict` and the exports, against other ways to run the same encoder on Guest's test texts.

python benchmarks/prediction.py GUEST_FOLDER MODEL_TRAINED_ON_IT

For timing, each text is cut to one window, so that all read the same tokens.
"""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers
from huggingface_hub import hf_hub_download
from sentence_transformers import SentenceTransformer
from timing import in_one_window, in_turns, quiet, seconds, split_texts

import annobert
from annobert.core.model import predictor_of

PUBLISHED_ONNX = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


def pipeline(settings: annobert.Settings, texts: list[str]) -> Callable:
    """At the batch size that is fastest on some of these texts."""
    classify = transformers.pipeline("text-classification", settings.encoder, device="cpu")
    options = {"truncation": True, "max_length": settings.max_tokens}
    sized = [partial(classify, batch_size=size, **options) for size in (1, 2, 4, 8, 32)]
    sized[0](texts[:20])
    return min(sized, key=lambda one: seconds(lambda: one(texts[::8])))


def sentence_transformer(settings: annobert.Settings) -> SentenceTransformer:
    model = SentenceTransformer(settings.encoder, device="cpu")
    model.max_seq_length = settings.max_tokens
    return model


def on_published_graph(model: SentenceTransformer) -> SentenceTransformer:
    """Its own ONNX back end needs a transformers older than ours, so this swaps the graph in."""
    session, calls = onnxruntime.InferenceSession(hf_hub_download(*PUBLISHED_ONNX)), []

    def forward(**inputs):
        calls.append(1)
        feed = {one.name: inputs[one.name].numpy() for one in session.get_inputs()}
        states = torch.from_numpy(session.run(None, feed)[0])
        return transformers.modeling_outputs.BaseModelOutput(last_hidden_state=states)

    model[0].auto_model.forward = forward
    model.encode(["A first text."])
    assert calls, "The graph was never run."
    return model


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
        result = annobert.evaluate(one, data, baselines=False)
        print(name, {key: round(result[key], 3) for key in ("macro_f1", "average_precision")})

    settings = model.settings
    ways = {
        "pipeline": pipeline(settings, texts),
        "sentence-transformers": sentence_transformer(settings).encode,
        "sentence-transformers, ONNX": on_published_graph(sentence_transformer(settings)).encode,
        **{name: one.predict for name, one in ours.items()},
    }
    times = in_turns({name: partial(way, texts) for name, way in ways.items()})
    for name, taken in times.items():
        print(f"{name}: {len(texts) / taken:.0f} a second, ratio {times['pipeline'] / taken:.2f}")

    crowd = with_800_annotators(model)
    panels = {"one": ["0"], "all": crowd.annotators}
    times = in_turns(
        {name: partial(crowd.predict, texts[::2], who) for name, who in panels.items()}
    )
    print(f"800 annotators against one: {times['all'] / times['one']:.2f}")


if __name__ == "__main__":
    quiet()
    main(*sys.argv[1:])
