"""A folder for each kind of model. `annobert.registry` lists them."""
