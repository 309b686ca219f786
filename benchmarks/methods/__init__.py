"""Our aligner and its peers, behind one interface."""
