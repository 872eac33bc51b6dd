"""Entity recognisers and the coherence graph."""
