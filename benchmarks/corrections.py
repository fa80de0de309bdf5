"""Whether corrections take: 40 false alarms on MD-Agreement, sent as feedback, then a retraining.

python benchmarks/corrections.py DATA_FOLDER
"""

import json
import sys
import tempfile
from pathlib import Path

from sklearn.metrics import average_precision_score
from timing import quiet

import annobert
from annobert.core.model import predictor_of
from annobert.server.decisions import decision_vote, record

LOGGED, NEW, CORRECTED = 600, 200, 40


def main(folder: Path, scratch: Path) -> None:
    items = annobert.read(folder / "lewidi/MD-Agreement").items
    pool, held_out = (
        items.query("split == 'train'").sample(frac=1, random_state=0),
        items.query("split == 'dev'"),
    )
    log = (
        pool[: LOGGED + NEW][["text", "gold"]]
        .rename(columns={"gold": "label"})
        .assign(annotator="ana")
    )
    old = annobert.train(log[:LOGGED])
    met = pool[LOGGED + NEW :][:1000]
    alarms = met["text"][(met["gold"] == "0") & (old.predict(met["text"])["label"] == "1")][
        :CORRECTED
    ]
    decisions = (
        record(decision_vote(predictor_of(old), False), text, "", "lead") for text in alarms
    )
    (scratch / "feedback.jsonl").write_text("".join(json.dumps(one) + "\n" for one in decisions))
    new = annobert.train([log, scratch / "feedback.jsonl"], start=old)
    print(f"no longer flagged: {new.predict(alarms)['label'].eq('0').sum()} of {len(alarms)}")
    for name, model in (("before", old), ("after", new)):
        score = average_precision_score(
            held_out["gold"] == "1", model.predict(held_out["text"])["p_1"]
        )
        print(f"{name}: average precision on dev {score:.3f}")


if __name__ == "__main__":
    quiet()
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
