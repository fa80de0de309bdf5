"""Limits on input. docs/limits.md states them for users."""

FILE_BYTES = 2**30
TEXT_CHARACTERS = 100_000
JSON_DEPTH = 32
CLASSES = 100
QUESTIONS = 200
# Votes that a table of counts may stand for, and cells that a worksheet may span.
COUNTED_VOTES = 10_000_000
SHEET_CELLS = 20_000_000
ROWS_ABOVE_HEADER = 50
PAIRED_ANNOTATORS = 1000
# Cells in the History embedding, the only table that is dense in items by annotators.
HISTORY_CELLS = 250_000_000
WORDING_CHARACTERS = 4000
RULE_EXAMPLES = 100
# The sample that a small export is fitted to.
SCREEN_TEXTS = 10_000
SCREEN_CHARACTERS = 5_000_000

REQUEST_BYTES = 2**21
BATCH_BYTES = 2**25
TEXTS_IN_A_REQUEST = 1000
CALLS_IN_A_BATCH = 1000
# This is Perspective's own limit.
COMMENT_BYTES = 20_480
