"""The torch modules of CoCo, one for each part of the paper's section 3."""
