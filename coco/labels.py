"""The answers that mean the same for every model."""

HUMAN, MACHINE = "human", "machine"
UNCERTAIN = "uncertain"  # a verdict on text outside what the model was calibrated on
UNKNOWN = "unknown"  # a generator that is none of the model's classes
