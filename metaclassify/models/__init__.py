"""The architectures as Keras builders, their losses, and the Sequence that feeds them."""
