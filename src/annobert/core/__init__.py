"""The Model, the contract that each kind of model meets, and the saved folder."""
