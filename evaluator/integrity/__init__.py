"""The tests that an entry must pass to rank: that it has won its figures by detecting."""
