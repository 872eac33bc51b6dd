"""The names that mean the same for every model."""

HUMAN, MACHINE = "human", "machine"
UNCERTAIN = "uncertain"  # a verdict on text outside what the model was calibrated on
UNKNOWN = "unknown"  # a generator that is none of the model's classes
HUB_PREFIX = "hf:"  # before the name of a model on the Hugging Face hub
RULES = "rules"  # the built-in recogniser of entities
