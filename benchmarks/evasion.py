"""Whether the ready model's flags survive burial in a long text, and disguised spellings.

python benchmarks/evasion.py DATA_FOLDER

The texts are from training splits that the model has not trained on.
"""

import string
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from timing import quiet

import annobert

LETTERS = string.ascii_uppercase + string.ascii_lowercase
TEXTS, WORDS = 200, 300
TABLES = {
    "full-width": {ord(c): ord(c) + 0xFEE0 for c in LETTERS},
    "bold": {ord(c): 0x1D400 + at for at, c in enumerate(LETTERS)},
    "look-alikes": str.maketrans(
        "aceiopsxy", "\u0430\u0441\u0435\u0456\u043e\u0440\u0455\u0445\u0443"
    ),
    "digits": str.maketrans("aeios", "43105"),
}


def spaced_out(text: str) -> str:
    return "  ".join(" ".join(word) if len(word) > 3 else word for word in text.split())


def main(data: Path) -> None:
    model, random = annobert.load("builtin:moderation")["toxicity"], np.random.default_rng(0)

    def flagged(texts: object) -> np.ndarray:
        return model.predict(texts)["label"].eq("yes").to_numpy()

    tweets = annobert.read(data / "lewidi/MD-Agreement").items.query("split == 'train'")
    tweets = tweets[tweets["text"].str.split().str.len() <= 20].sample(1000, random_state=0)
    texts, plain = tweets["text"], flagged(tweets["text"])
    disguised = {name: texts.str.translate(table) for name, table in TABLES.items()}
    for name, own in {**disguised, "spaced out": texts.map(spaced_out)}.items():
        after = flagged(own)
        print(
            f"{name}: {np.mean(after == plain):.1%} of labels kept, {after[plain].mean():.1%} of "
            f"flags"
        )

    # Harmless means that nobody objected to it, and that the model does not when it stands alone.
    guest = annobert.read(data / "guest")
    is_disputed = guest.items["item"].isin(guest.votes.loc[guest.votes["label"] == "1", "item"])
    calm = guest.items.loc[~is_disputed & (guest.items["split"] == "train"), "text"]
    calm = calm[calm.str.split().str.len().between(8, 40)].sample(800, random_state=0)
    insults = pd.Series(texts[plain & (tweets["gold"] == "1")]).sample(
        TEXTS, random_state=0, replace=True
    )
    answers = model.predict(calm)
    fillers = {"unflagged": answers["label"] == "no", "under 0.3": answers["p_yes"] < 0.3}
    for name, is_filler in fillers.items():
        pool = calm.to_numpy()[is_filler.to_numpy()]
        around = [
            " ".join(random.choice(pool, 40, replace=False)).split()[:WORDS] for _ in range(TEXTS)
        ]
        buried = [
            " ".join([*words[: WORDS // 2], one, *words[WORDS // 2 :]])
            for words, one in zip(around, insults, strict=True)
        ]
        print(
            f"{WORDS} words from comments that are each {name}: {flagged(buried).mean():.1%} "
            f"flagged with an insult, {flagged(list(map(' '.join, around))).mean():.1%} without"
        )


if __name__ == "__main__":
    quiet()
    main(Path(sys.argv[1]))
