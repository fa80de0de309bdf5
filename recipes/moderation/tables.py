"""What the readers of the public sets share."""

from pathlib import Path

import pandas as pd


def thinned(table: pd.DataFrame, is_common: pd.Series, most: int) -> pd.DataFrame:
    """All the rarer rows, and a sample of the common ones."""
    common = table[is_common]
    return pd.concat([table[~is_common], common.sample(min(most, len(common)), random_state=0)])


def joined(folder: Path, pattern: str, read=pd.read_csv, **options) -> pd.DataFrame:
    paths = sorted(folder.glob(pattern))
    if not paths:
        raise FileNotFoundError(f"{folder / pattern}: run `annobert download moderation`.")
    return pd.concat([read(path, **options) for path in paths], ignore_index=True)
