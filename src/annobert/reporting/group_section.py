"""The report's section on how groups of annotators differ."""

from typing import Any

import pandas as pd

from annobert.annotators.attribute_effects import SMALLEST_GROUP
from annobert.annotators.differences import attributes_and_groups, group_differences, unit_of
from annobert.annotators.flagged_groups import flagged_groups
from annobert.data.dataset import Dataset
from annobert.support.arrays import as_json_values


def group_section(
    data: Dataset, audited: pd.DataFrame, questions: int, *, anonymous: bool
) -> dict[str, Any] | None:
    attributes = attributes_and_groups(data)
    if attributes.isna().all(axis=None):
        return None
    table = group_differences(data, attributes, questions=questions)
    compared = table.dropna(subset="difference")
    return as_json_values(
        {
            "rows": (compared if anonymous else table).to_dict("records"),
            "explained": compared.groupby("attribute")["explained"].first().dropna().to_dict(),
            "unit": unit_of(data),
            "smallest": SMALLEST_GROUP,
            "flagged": flagged_groups(audited["flag"], data),
        }
    )
