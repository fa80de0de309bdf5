"""One module for each tool's export, named as the `format` option names it.

Each defines `recognises(source)`, and `read(source, options)`, which gives a Part. If a flat view
of the records would not show their texts, it also defines `texts(source)`, which gives `predict`
a list for "text" and perhaps one for "context".
"""

from importlib import import_module
from pkgutil import iter_modules

FORMATS = {one.name: import_module(f"{__name__}.{one.name}") for one in iter_modules(__path__)}
