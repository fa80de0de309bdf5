"""A table of results, as CSV for programs and as Markdown and LaTeX for people."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from annobert.io.writing import write_table
from annobert.support.files import atomic

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    figures: pd.DataFrame
    # The same, worded for reading.
    cells: pd.DataFrame

    def write(self, stem: Path) -> None:
        write_table(self.figures, f"{stem}.csv", overwrite=True)
        for suffix, content in ((".md", self.markdown()), (".tex", self.latex())):
            with atomic(Path(f"{stem}{suffix}")) as draft:
                draft.write_text(content, encoding="utf-8")

    def _rows(self) -> list[list[str]]:
        return [list(self.cells.columns), *self.cells.to_numpy().tolist()]

    def markdown(self) -> str:
        header, *rows = [" | ".join(map(_as_markdown, row)) for row in self._rows()]
        rule = " | ".join(["---"] * self.cells.shape[1])
        lines = "".join(f"| {line} |\n" for line in (header, rule, *rows))
        return f"## {_as_markdown(self.title)}\n\n{lines}\n{_as_markdown(self.caption)}\n"

    def latex(self) -> str:
        # The braces keep a row that starts with [ or * from being read as part of the \\ before.
        header, *rows = ["{}" + " & ".join(map(_as_latex, row)) + r" \\" for row in self._rows()]
        lines = [
            r"\begin{table*}",
            r"\centering\small",
            rf"\begin{{tabular}}{{{'l' * self.cells.shape[1]}}}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            r"\end{tabular}",
            rf"\caption{{{_as_latex(f'{self.title}. {self.caption}')}}}",
            r"\end{table*}",
        ]
        return "\n".join(lines) + "\n"


def _as_markdown(text: str) -> str:
    return re.sub(r"([\\|<\[\]`*])", r"\\\1", " ".join(text.split()))


def _as_latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in " ".join(text.split()))


def with_error(mean: float, error: float, digits: int = 1) -> str:
    if pd.isna(mean):
        return ""
    return f"{mean:.{digits}f}" + ("" if pd.isna(error) else f" ± {error:.{digits}f}")
