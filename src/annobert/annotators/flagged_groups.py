"""Whether an audit's flags fall mostly on one group of people."""

import pandas as pd
from scipy import stats

from annobert.annotators.attribute_effects import SMALLEST_GROUP
from annobert.annotators.differences import attributes_and_groups
from annobert.annotators.verdicts import CARELESS, DIFFERENT
from annobert.data.dataset import Dataset
from annobert.errors import quoted
from annobert.support.wording import percent

_BY_CHANCE = 0.05
_FEWEST_FLAGS = 3


def flagged_groups(flags: pd.Series, data: Dataset) -> list[str]:
    """Groups that have half of the flags or more, and more than their size explains."""
    attributes = attributes_and_groups(data).reindex(flags.index)
    sizes = {name: cells.value_counts() for name, cells in attributes.items()}
    groups = [
        (name, value) for name, own in sizes.items() for value in own.index[own >= SMALLEST_GROUP]
    ]
    findings = []
    for kinds in ([CARELESS], [CARELESS, DIFFERENT]):
        for name, value in groups:
            known = attributes[name].dropna()
            is_member, is_flagged = known == value, flags[known.index].isin(kinds)
            hits, total = (is_member & is_flagged).sum(), is_flagged.sum()
            chance = stats.hypergeom.sf(hits - 1, len(known), is_member.sum(), total)
            if hits >= max(_FEWEST_FLAGS, total / 2) and chance < _BY_CHANCE / len(groups):
                among = f" whose {name} is known" * (len(known) < len(flags))
                findings.append(
                    f"Of the {total:,} people flagged as {' or '.join(kinds)}{among}, {hits:,} "
                    f"have the {name} {quoted(value)}, against {percent(is_member.mean())} of all "
                    f"annotators{among}. They may see what the others miss: read their votes "
                    "before you drop any."
                )
        if findings:
            break
    return findings
